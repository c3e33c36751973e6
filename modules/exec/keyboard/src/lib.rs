//! The layout of the keyboard, on the console and under X.
#![forbid(unsafe_code)]

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_textfile::{LineFile, require_operand, require_plain};

pinch_sdk::module! {
    functions "keyboard": [get_sys, set_sys, get_x, set_x],
    states "keyboard": [system, xorg],
}

/// Debian takes the layout from here, and its `localectl` cannot set one.
const SETTINGS: &str = "/etc/default/keyboard";
const LAYOUTS: &str = "/usr/share/X11/xkb/symbols";

/// Returns the layout in `/etc/default/keyboard`, or empty text if there is none.
#[function(example = "keyboard.get_sys")]
fn get_sys() -> Result<String> {
    Ok(LineFile::read(SETTINGS.as_ref())?.variable("XKBLAYOUT").unwrap_or_default())
}

/// Sets the layout in `/etc/default/keyboard`. It takes effect at the next boot.
#[function(example = "keyboard.set_sys gb")]
fn set_sys(
    sys: &Modify,
    /// An XKB layout, or several with commas between them.
    layout: String,
) -> Result<String> {
    require_plain("keyboard layout", &layout, "_,-")?;
    let known = Path::new(LAYOUTS);
    if known.is_dir()
        && let Some(unknown) = layout.split(',').find(|one| !known.join(one).is_file())
    {
        bail!("There is no keyboard layout '{unknown}' in {LAYOUTS}");
    }
    let mut settings = LineFile::lock(sys, SETTINGS.as_ref())?;
    settings.set_variable("XKBLAYOUT", &layout);
    settings.save(sys).map(|()| layout)
}

/// Returns the layout of the X server that the agent's `DISPLAY` names.
#[function(example = "keyboard.get_x")]
fn get_x(sys: &Inspect) -> Result<String> {
    let listing = sys.probe(Command::new("setxkbmap").arg("-query"))?.checked()?.stdout.text();
    let layout = listing.lines().find_map(|line| line.strip_prefix("layout:"));
    Ok(layout.unwrap_or_default().trim().into())
}

/// Sets the layout of the X server that the agent's `DISPLAY` names, until it restarts.
#[function(example = "keyboard.set_x gb")]
fn set_x(
    sys: &Modify,
    /// A layout, which may be followed by a space and a variant.
    layout: String,
) -> Result<String> {
    for word in layout.split(' ') {
        require_operand("keyboard layout", word)?;
    }
    let _ = sys.run(Command::new("setxkbmap").args(layout.split(' ')))?.checked()?;
    Ok(layout)
}

/// Keeps the system's layout set, as `keyboard.set_sys` does.
#[state(example = "gb: keyboard.system")]
fn system(_sys: &Inspect, name: String) -> Result<Plan> {
    Ok(plan(name, &get_sys()?, ["System", "system"], set_sys))
}

/// Keeps the X server's layout set, as `keyboard.set_x` does.
#[state(example = "gb: keyboard.xorg")]
fn xorg(sys: &Inspect, name: String) -> Result<Plan> {
    Ok(plan(name, &get_x(sys)?, ["XOrg", "XOrg"], set_x))
}

fn plan(
    layout: String,
    current: &str,
    [title, subject]: [&'static str; 2],
    set: fn(&Modify, String) -> Result<String>,
) -> Plan {
    if layout == current {
        return Plan::keep(format!("{title} layout {layout} already set"));
    }
    Plan::change(format!("{title} layout {layout} needs to be set"), move |sys| {
        let done = Done::new(format!("Set {subject} keyboard layout {layout}"));
        Ok(done.with_changes(map! { "layout" => set(sys, layout)? }))
    })
}
