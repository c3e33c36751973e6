//! Everything outside the language that a template can reach.

use pinch_sdk::message::{Reply, Tree};
use pinch_sdk::{Args, Map, Result, Value};

pub trait Host {
    /// The text of the template at a path in the file server, if there is one.
    fn load(&self, path: &str) -> Result<Option<String>>;

    /// Calls an execution function.
    fn call(&self, function: &str, args: Args) -> Result<Reply>;

    fn has_function(&self, function: &str) -> Result<bool>;

    /// Whether `salt.NAME` leads anywhere.
    fn has_module(&self, name: &str) -> Result<bool>;

    /// Runs a filter that looks at the device: a file, a user, the clock, a source of randomness.
    fn filter(&self, name: &str, args: Args) -> Result<Value>;

    /// One top-level entry of grains, pillar or options.
    fn entry(&self, tree: Tree, key: &str) -> Result<Option<Value>>;

    fn whole(&self, tree: Tree) -> Result<Map>;

    /// Takes the top-level entries of a tree after a template has changed any of them.
    fn overlay(&self, tree: Tree, entries: Map) -> Result<()>;

    fn check_stack(&self) -> Result<()>;

    fn check_cancelled(&self) -> Result<()>;

    fn warn(&self, message: &str);
}
