//! The kinds of requisite, and the keywords that belong to the engine rather than to a state.
#![forbid(unsafe_code)]

/// In rising order of how hard each pulls its target forward in the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requisite {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

impl Requisite {
    /// In the order that Salt resolves them, which decides ties in the run order.
    pub const ALL: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
        }
    }
}

/// Whether the keyword holds a list of other states, to which `extend` adds rather than replaces.
pub fn lists_states(keyword: &str) -> bool {
    keyword == "listen" || Requisite::ALL.iter().any(|kind| kind.keyword() == keyword)
}

/// A state gets these only if it has a parameter of the same name.
pub fn is_engine_keyword(keyword: &str) -> bool {
    const OTHERS: &str = "state fun order name_order use onfail_stop failhard onlyif unless creates \
        check_cmd cmd_opts_exclude retry parallel aggregate reload_modules reload_grains \
        reload_pillar force_reload_modules runas umask no_log fire_event saltenv";
    let plain = keyword.strip_suffix("_in").filter(|plain| lists_states(plain) || *plain == "use");
    keyword.starts_with("__")
        || plain.is_some()
        || lists_states(keyword)
        || OTHERS.split(' ').any(|other| other == keyword)
}
