//! The ring buffers of an interface, through `ethtool`.

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

/// `None` if the program is not installed.
fn ethtool(option: &str, interface: &str) -> Result<Option<Command>> {
    if interface.starts_with('-') {
        return Err(Error::invalid(format!("'{interface}' is not the name of an interface")));
    }
    Ok(which("ethtool").map(|path| Command::new(path).args([option, interface]).merge_stderr()))
}

/// Returns the sizes of an interface's buffers and their limits, or nothing without `ethtool`.
#[function(example = "network.get_bufsize eth0")]
pub fn get_bufsize(sys: &Inspect, iface: String) -> Result<Map> {
    let Some(command) = ethtool("-g", &iface)? else { return Ok(Map::new()) };
    let (text, mut sizes, mut suffix) = (sys.probe(command)?.stdout.text(), Map::new(), "");
    for (label, value) in text.lines().filter_map(|line| line.rsplit_once(':')) {
        match value.trim().parse::<u32>() {
            Ok(size) => {
                drop(sizes.insert(label.to_ascii_lowercase().replace(' ', "-") + suffix, size))
            }
            Err(_) if label.ends_with("maximums") => suffix = "-max",
            Err(_) if label.ends_with("settings") => suffix = "",
            Err(_) => {}
        }
    }
    if sizes.is_empty() {
        return Ok(map! { "result" => false, "comment" => text });
    }
    sizes.insert("result", true);
    Ok(sizes)
}

/// Sets the sizes of an interface's buffers. Returns `result` and `comment`, or `False` without
/// `ethtool`.
#[function(example = "network.mod_bufsize eth0 rx=512 tx=512")]
pub fn mod_bufsize(
    sys: &Modify,
    iface: String,
    #[arg(keyword)] rx: Option<u32>,
    #[arg(keyword)] tx: Option<u32>,
    #[arg(keyword, name = "rx-mini")] rx_mini: Option<u32>,
    #[arg(keyword, name = "rx-jumbo")] rx_jumbo: Option<u32>,
) -> Result<Value> {
    let Some(command) = ethtool("-G", &iface)? else { return Ok(false.into()) };
    let mut words = Vec::new();
    for (name, size) in [("rx", rx), ("tx", tx), ("rx-mini", rx_mini), ("rx-jumbo", rx_jumbo)] {
        words.extend(size.into_iter().flat_map(|size| [name.to_owned(), size.to_string()]));
    }
    let (result, comment) = if words.is_empty() {
        (false, "Requires rx=<val> tx==<val> rx-mini=<val> and/or rx-jumbo=<val>".into())
    } else {
        let output = sys.run(command.args(&words))?;
        (output.success(), if output.success() { words.join(" ") } else { output.stdout.text() })
    };
    Ok(map! { "result" => result, "comment" => comment }.into())
}
