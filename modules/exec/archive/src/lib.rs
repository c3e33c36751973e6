//! Lists, packs and unpacks tar and zip archives.
#![forbid(unsafe_code)]

mod contents;
mod entry;
mod formats;
mod functions;
mod packing;
mod source;
mod state;
mod target;
mod unpack;

use functions::{cmd_unzip, gunzip, gzip, is_encrypted, list, tar, unzip};
use packing::{cmd_zip, zip};

pinch_sdk::module! {
    functions "archive": [list, is_encrypted, tar, gzip, gunzip, zip, cmd_zip, unzip, cmd_unzip],
    states "archive": [state::extracted],
}
