//! One job's view of grains, pillar and options: a snapshot, which the job may change for itself.

use std::sync::Arc;

use pinch_sdk::message::{ChildDefaults, Refresh, Tree};
use pinch_sdk::{Map, Result, Value, map};

use super::Job;
use crate::loader;
use crate::minion::{Minion, Mode};

#[derive(Default)]
pub struct View {
    grains: Option<Arc<Map>>,
    pillar: Option<Arc<Map>>,
    /// Only what the job has laid over the configuration.
    options: Arc<Map>,
    scratch: Arc<Map>,
    publish: Option<Arc<Map>>,
    pub child_defaults: ChildDefaults,
    /// Asking for a new pillar from here would never end.
    pub makes_pillar: bool,
    /// The job has set its own pillar, which a refresh must not take from it.
    has_own_pillar: bool,
    outer_scopes: Vec<Scope>,
}

/// What leaving a scope puts back.
struct Scope {
    own_pillar: Option<Arc<Map>>,
    options: Arc<Map>,
    child_defaults: ChildDefaults,
}

impl View {
    /// For work that produces grains or pillar, and so must not wait for them.
    pub fn fixed(grains: Arc<Map>) -> Self {
        Self {
            grains: Some(grains),
            pillar: Some(Arc::default()),
            has_own_pillar: true,
            ..Self::default()
        }
    }

    /// For compiling pillar on the device. Without `grains`, they are collected as they are read.
    pub fn for_pillar(grains: Option<Arc<Map>>, pillar: Arc<Map>) -> Self {
        Self { grains, pillar: Some(pillar), makes_pillar: true, ..Self::default() }
    }

    /// A map that holds at least `key`, or with `None` the whole tree.
    pub fn tree(
        &mut self,
        minion: &'static Minion,
        job: &Job,
        tree: Tree,
        key: Option<&str>,
    ) -> Result<Arc<Map>> {
        Ok(match tree {
            Tree::Grains => match &self.grains {
                Some(snapshot) => snapshot.clone(),
                None => {
                    let enough = minion.grains.get(minion, key);
                    self.grains =
                        minion.grains.complete().or(key.is_none().then(|| enough.clone()));
                    self.grains.clone().unwrap_or(enough)
                }
            },
            Tree::Pillar => match &self.pillar {
                Some(snapshot) => snapshot.clone(),
                None => self.pillar.insert(minion.pillar.get(minion)?).clone(),
            },
            Tree::Options => self.options(minion, key),
            Tree::Scratch => self.scratch.clone(),
            Tree::Publish => self.publish.get_or_insert_with(|| Arc::new(job.publish())).clone(),
        })
    }

    fn options(&self, minion: &Minion, key: Option<&str>) -> Arc<Map> {
        // Formulas choose how to call functions by these two names.
        let program = if minion.mode == Mode::Agent { "salt-minion" } else { "salt-call" };
        let one = |key| match (key, minion.config.option(key)) {
            ("__cli", _) => Some(Value::from(program)),
            ("__target", _) => Some(Value::from(loader::TARGET)),
            ("cmd_output_max_bytes", None | Some(Value::Int(0))) => {
                Some(minion.limits().output_bytes().into())
            }
            (_, configured) => configured,
        };
        match key {
            Some(key) if self.options.contains_key(key) => self.options.clone(),
            Some(key) => Arc::new(one(key).map(|value| map! { key => value }).unwrap_or_default()),
            None => {
                let mut options = minion.config.options();
                options.insert("__cli", program);
                options.extend(&*self.options);
                Arc::new(options)
            }
        }
    }

    pub fn overlay(
        &mut self,
        minion: &'static Minion,
        job: &Job,
        tree: Tree,
        entries: Map,
    ) -> Result<()> {
        if tree != Tree::Options {
            self.tree(minion, job, tree, None)?;
        }
        Arc::make_mut(self.own(tree)).extend(entries);
        Ok(())
    }

    pub fn replace(&mut self, tree: Tree, entries: Map) {
        *self.own(tree) = Arc::new(entries);
    }

    fn own(&mut self, tree: Tree) -> &mut Arc<Map> {
        match tree {
            Tree::Grains => self.grains.get_or_insert_default(),
            Tree::Pillar => {
                self.has_own_pillar = true;
                self.pillar.get_or_insert_default()
            }
            Tree::Options => &mut self.options,
            Tree::Scratch => &mut self.scratch,
            Tree::Publish => self.publish.get_or_insert_default(),
        }
    }

    /// Drops the snapshot of what the job has had refreshed.
    pub fn forget(&mut self, what: Refresh) {
        match what {
            Refresh::Grains => self.grains = None,
            Refresh::Pillar | Refresh::UncachedPillar if !self.has_own_pillar => self.pillar = None,
            _ => {}
        }
    }

    /// It outlasts the scope of the state that makes it.
    pub fn change_environment(&mut self, changes: &Map) {
        self.child_defaults.env.extend(changes);
        self.outer_scopes.iter_mut().for_each(|scope| scope.child_defaults.env.extend(changes));
    }

    pub fn enter_scope(&mut self) {
        self.outer_scopes.push(Scope {
            own_pillar: self.pillar.clone().filter(|_| self.has_own_pillar),
            options: self.options.clone(),
            child_defaults: self.child_defaults.clone(),
        });
    }

    pub fn leave_scope(&mut self) {
        let Some(Scope { own_pillar, options, child_defaults }) = self.outer_scopes.pop() else {
            return;
        };
        (self.options, self.child_defaults) = (options, child_defaults);
        if self.has_own_pillar {
            (self.has_own_pillar, self.pillar) = (own_pillar.is_some(), own_pillar);
        }
    }
}
