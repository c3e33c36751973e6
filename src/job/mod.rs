//! Jobs: the record of each, the thread that runs it, and what modules may ask of it.

mod companions;
mod cut;
mod environment;
mod execute;
pub mod journal;
mod master;
mod python;
mod record;
mod requests;
pub mod sequel;
mod session;
mod table;
mod view;

pub use cut::cut_return;
pub use environment::Environment;
pub use execute::{Outcome, call_for_operator, execute, failure};
pub use record::{Job, Own};
pub use session::Session;
pub use table::Jobs;
pub use view::View;
