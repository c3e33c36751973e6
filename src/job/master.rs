//! What a job asks of the master, and the tape that can answer in the master's place.

use pinch_sdk::message::{Tape, Tree};
use pinch_sdk::{Error, ErrorKind, Map, Result, Value, bail};

use super::Session;
use crate::facts::Pillar;
use crate::link::Link;
use crate::minion::Mode;
use crate::target::Subject;
use crate::worker;

const PILLAR: &str = "_pillar";
const FILE_HASH: &str = "_file_hash_and_stat";
/// The commands that change nothing on the master, but for `_serve_file`, whose answers are large.
const TAPED: [&str; 9] = [
    PILLAR,
    FILE_HASH,
    "_master_opts",
    "_file_envs",
    "_file_list",
    "_file_list_emptydirs",
    "_dir_list",
    "_symlink_list",
    "_mine_get",
];

impl Session {
    fn link(&self) -> Option<&'static Link> {
        self.minion.masters.choose(self.job.master).map(|master| &master.link)
    }

    /// Why the master is out of this job's reach, if that is known without asking.
    pub(super) fn master_fault(&self) -> Option<String> {
        let link = self.link().filter(|link| self.lost_master.get() || !link.is_connected())?;
        link.recent_fault()
    }

    pub(super) fn is_replaying(&self) -> bool {
        matches!(*self.tape.borrow(), Some(Tape::Replaying(_)))
    }

    pub(super) fn ask_master(&self, command: &str, fields: Map) -> Result<Value> {
        let Some(link) = self.link() else {
            bail!("this needs a master, and the minion is masterless")
        };
        self.by_tape(command, fields, |fields| self.request(link.clone(), command, fields))
    }

    pub(super) fn ask_named_master(
        &self,
        host: String,
        command: &str,
        fields: Map,
    ) -> Result<Value> {
        let known = self.named_link.take().filter(|(name, _)| *name == host).map(|(_, link)| link);
        let find = || self.minion.masters.all().iter().find_map(|it| it.link.narrowed_to(&host));
        let Some(link) = known.or_else(find) else {
            return Err(Error::invalid(format!("{host} is not among the configured masters")));
        };
        self.named_link.set(Some((host, link.clone())));
        self.request(link, command, fields)
    }

    fn request(&self, link: Link, command: &str, fields: Map) -> Result<Value> {
        let (job, command) = (self.job.clone(), command.to_owned());
        worker::wait_for(async move { job.unless_cancelled(link.request(&command, fields)).await })
    }

    pub(super) fn compile_pillar(&self, fields: Map) -> Result<Map> {
        if self.view.borrow().makes_pillar {
            bail!("a pillar file cannot ask for pillar to be compiled");
        }
        let compile = |fields| {
            if !Pillar::reads_grains_lazily(self.minion) {
                // Pillar may use any grain, the slow ones too.
                self.tree(Tree::Grains, None)?;
            }
            Pillar::compile(self.minion, self.job.master, fields).map(Value::from)
        };
        self.by_tape(PILLAR, fields, compile)?.parse()
    }

    fn by_tape(
        &self,
        command: &str,
        fields: Map,
        ask: impl FnOnce(Map) -> Result<Value>,
    ) -> Result<Value> {
        let question = question(command, &fields);
        if let Some(Tape::Replaying(answers)) = &*self.tape.borrow() {
            return answers.get(&question).cloned().ok_or_else(|| not_on_tape(command, &fields));
        }
        // The first request has all its tries, which outlast a restart of the master. Were the
        // others to have them too, a state run would take hours to fail.
        let has_tried = self.lost_master.get() || self.minion.mode == Mode::Call;
        // A push has one try for each further chunk, and then begins again.
        if let Some(fault) = self.master_fault().filter(|_| has_tried && command != "_file_recv") {
            return Err(Error::failed(fault));
        }
        let answer = ask(fields);
        self.lost_master.set(answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Failed));
        if let (Some(Tape::Recording(answers)), Ok(answer), true) =
            (&mut *self.tape.borrow_mut(), &answer, TAPED.contains(&command))
        {
            answers.insert(question, steady(command, answer.clone()));
        }
        answer
    }
}

/// The same in whatever order the fields come.
fn question(command: &str, fields: &Map) -> Value {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(name, _)| name.as_str());
    let fields = fields.into_iter().flat_map(|(name, value)| [name, value]).cloned();
    std::iter::once(command.into()).chain(fields).collect()
}

fn not_on_tape(command: &str, fields: &Map) -> Error {
    let subject =
        fields.get("path").map_or_else(|| command.to_owned(), |path| format!("salt://{path}"));
    Error::failed(format!("the master is out of reach, and the offline copy lacks {subject}"))
}

/// Of a file's `stat`, leaves the mode and the size: the rest changes while the file does not.
fn steady(command: &str, mut answer: Value) -> Value {
    if let (FILE_HASH, Value::List(parts)) = (command, &mut answer)
        && let Some(Value::List(stat)) = parts.get_mut(1)
    {
        let others = stat.iter_mut().enumerate().filter(|(place, _)| ![0, 6].contains(place));
        others.for_each(|(_, field)| *field = 0.into());
    }
    answer
}
