//! Reads and edits INI files. Every line that an edit does not concern keeps its bytes.
#![forbid(unsafe_code)]

mod document;
mod file;
mod functions;
mod states;

pinch_sdk::module! {
    functions "ini": [
        functions::get_option, functions::get_section, functions::get_ini, functions::set_option,
        functions::remove_option, functions::remove_section,
    ],
    states "ini": [
        states::options_present, states::options_absent, states::sections_present,
        states::sections_absent,
    ],
}
