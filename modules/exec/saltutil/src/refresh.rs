//! Renews what the agent knows. Each function returns when that is done, so the next job sees it.

use pinch_sdk::message::Refresh;
use pinch_sdk::prelude::*;

/// Collects the grains again.
#[function(example = "saltutil.refresh_grains")]
pub fn refresh_grains(
    sys: &Modify,
    /// Also fetches pillar, which may depend on grains.
    #[arg(keyword, name = "refresh_pillar", default = true)]
    with_pillar: bool,
    /// Has the master drop its cached copy of that pillar.
    #[arg(keyword, default = false)]
    clean_pillar_cache: bool,
) -> Result<bool> {
    // First, since there may be new collectors.
    sys.refresh(Refresh::Modules)?;
    sys.refresh(Refresh::Grains)?;
    if with_pillar {
        fetch_pillar(sys, clean_pillar_cache)?;
    }
    Ok(true)
}

/// Fetches pillar again.
#[function(example = "saltutil.refresh_pillar")]
pub fn refresh_pillar(
    sys: &Modify,
    /// Pinch always waits.
    #[arg(default = false)]
    _wait: bool,
    /// Not used: `request_channel_timeout` bounds the wait.
    timeout: Option<Value>,
    /// Has the master drop its cached copy.
    #[arg(default = true)]
    clean_cache: bool,
) -> Result<bool> {
    if timeout.is_some() {
        sys.warn("saltutil.refresh_pillar: request_channel_timeout bounds the wait, not 'timeout'");
    }
    fetch_pillar(sys, clean_cache)?;
    Ok(true)
}

fn fetch_pillar(sys: &Modify, clean_cache: bool) -> Result<()> {
    sys.refresh(if clean_cache { Refresh::UncachedPillar } else { Refresh::Pillar })
}

/// Looks again for module files, and for which of them apply to this device.
#[function(example = "saltutil.refresh_modules")]
pub fn refresh_modules(
    sys: &Modify,
    /// Pinch always waits.
    #[arg(keyword, name = "async", default = true)]
    _asynchronous: bool,
) -> Result<bool> {
    sys.refresh(Refresh::Modules)?;
    Ok(true)
}

/// Returns `True`. Pinch's matchers are built in and keep nothing, so they are always fresh.
#[function(example = "saltutil.refresh_matchers")]
pub fn refresh_matchers() -> bool {
    true
}
