//! Hands what concerns a Python file to the support module `python`.

use pinch_sdk::message::{Call, Intent, Reply, Role};
use pinch_sdk::{Caller, ErrorKind, Result, Value, list, map};

use super::Session;
use crate::loader::{Interpreter, ModuleFile};

impl Session {
    /// Whether Python may have died with the job that this session has borrowed it from.
    pub fn has_lost_python(&self) -> bool {
        self.companions.is_owner_cancelled()
    }

    fn call_python(
        &self,
        entry: &str,
        file: &ModuleFile,
        caller: Caller,
        more: Vec<Value>,
    ) -> Result<Reply> {
        let (index, name, role) = (self.index(), format!("python.{entry}"), Role::Support);
        let address = index.resolve(role, &name, Caller::Module)?;
        let script = map! { "path" => file.path.clone(), "kind" => file.kind.folder() };
        let args = [list![script], more].concat().into();
        self.invoke(&address, Call { role, name, args, caller, intent: Intent::Modify })
    }

    pub(super) fn run_script(&self, file: &ModuleFile, call: Call) -> Result<Reply> {
        let Call { name, args, caller, intent, .. } = call;
        let more = list![name, args.positional, args.keywords, intent == Intent::Inspect];
        self.call_python("call", file, caller, more).inspect_err(|error| {
            if error.kind == ErrorKind::Unavailable {
                file.forget_verdict();
            }
        })
    }
}

impl Interpreter for Session {
    fn asker(&self) -> usize {
        self.number
    }

    fn describe(&self, file: &ModuleFile) -> Result<Value> {
        self.call_python("describe", file, Caller::Module, Vec::new()).map(|reply| reply.value)
    }
}
