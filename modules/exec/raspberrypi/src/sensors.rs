//! What the firmware measures.

use std::time::Duration;

use pinch_collect::{children, installed, text};
use pinch_sdk::prelude::*;

const CLOCKS: [&str; 12] =
    ["arm", "core", "h264", "isp", "v3d", "uart", "pwm", "emmc", "pixel", "vec", "hdmi", "dpi"];
const RAILS: [&str; 4] = ["core", "sdram_c", "sdram_i", "sdram_p"];
/// From bit 0 for the present, and from bit 16 for the time since boot.
const FLAGS: [&str; 4] =
    ["under-voltage", "frequency capped", "throttled", "soft temperature limit"];

/// Returns the temperature of the SoC in degrees Celsius.
#[function(example = "raspberrypi.temperature")]
pub fn temperature(sys: &Inspect) -> Result<f64> {
    const SENSOR: &str = "/sys/class/thermal/thermal_zone0/temp";
    let thousandths = sys.read_text(SENSOR)?.trim().parse::<i32>().context(SENSOR)?;
    Ok((f64::from(thousandths) / 100.0).round() / 10.0)
}

/// Returns the frequency of each clock in hertz.
///
/// Without `vcgencmd` there is only `arm`, as the kernel last set it.
#[function(example = "raspberrypi.clocks")]
pub fn clocks(sys: &Inspect) -> Result<Map> {
    if !installed("vcgencmd") {
        const SPEED: &str = "/sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq";
        let kilohertz = sys.read_text(SPEED)?.trim().parse::<u32>().context(SPEED)?;
        return Ok(map! { "arm" => u64::from(kilohertz) * 1000 });
    }
    measure(sys, "measure_clock", &CLOCKS, |hertz| hertz.parse::<i64>().ok().map(Value::from))
}

/// Returns the voltages of the core and the memory. It needs `vcgencmd`.
#[function(example = "raspberrypi.voltages")]
pub fn voltages(sys: &Inspect) -> Result<Map> {
    measure(sys, "measure_volts", &RAILS, |volts| {
        volts.strip_suffix('V')?.parse::<f64>().ok().map(Value::from)
    })
}

/// Returns the under-voltage and throttling flags in words: `now`, `since_boot`, and `raw`.
///
/// The words are `under-voltage`, `frequency capped`, `throttled` and `soft temperature limit`.
/// Without `vcgencmd`, a mainline kernel tells only of present under-voltage, and the other two
/// entries are `None`.
#[function(example = "raspberrypi.throttled")]
pub fn throttled(sys: &Inspect) -> Result<Map> {
    // The file is deprecated, and newer kernels log a warning when it is read.
    let hex = match installed("vcgencmd") {
        true => Some(ask_firmware(sys, &["get_throttled"])?),
        false => text("/sys/devices/platform/soc/soc:firmware/get_throttled"),
    };
    let Some(hex) = hex else {
        return Ok(map! { "now" => words(voltage_alarm()?), "since_boot" => (), "raw" => () });
    };
    let bits = u32::from_str_radix(hex.trim_start_matches("0x"), 16)
        .with_context(|| format!("the firmware's flags are '{hex}'"))?;
    Ok(
        map! { "now" => words(bits), "since_boot" => words(bits >> 16), "raw" => format!("{bits:#x}") },
    )
}

fn words(bits: u32) -> Value {
    FLAGS
        .iter()
        .enumerate()
        .filter(|(bit, _)| bits >> bit & 1 == 1)
        .map(|(_, word)| *word)
        .collect()
}

fn voltage_alarm() -> Result<u32> {
    let monitors = children("/sys/class/hwmon");
    let monitor = monitors.iter().find(|it| text(it.join("name")).as_deref() == Some("rpi_volt"));
    match monitor.and_then(|monitor| text(monitor.join("in0_lcrit_alarm"))) {
        Some(alarm) => Ok((alarm != "0").into()),
        None => bail!("vcgencmd is not installed, and the kernel has no rpi_volt monitor"),
    }
}

/// Leaves out the subjects that this board lacks.
fn measure(
    sys: &Inspect,
    command: &str,
    subjects: &[&str],
    parse: fn(&str) -> Option<Value>,
) -> Result<Map> {
    let mut found = Map::new();
    for subject in subjects {
        match ask_firmware(sys, &[command, subject]) {
            Ok(answer) => found.extend(parse(&answer).map(|value| (*subject, value))),
            // Every board has the first, so the firmware is out of reach.
            Err(error) if found.is_empty() => return Err(error),
            Err(_) => sys.check_cancelled()?,
        }
    }
    Ok(found)
}

/// What follows the `=` in the answer.
fn ask_firmware(sys: &Inspect, words: &[&str]) -> Result<String> {
    let command = Command::new("vcgencmd").args(words).timeout(Duration::from_secs(10));
    let output = sys.probe(command.merge_stderr())?.checked()?.stdout.text();
    match output.split_once('=') {
        Some((name, value)) if name != "error" => Ok(value.to_owned()),
        _ => bail!("vcgencmd {} answered: {output}", words.join(" ")),
    }
}
