//! A job from the moment that it has a slot: its thread, and its return.

use std::sync::Arc;

use pinch_sdk::{Error, Map, Value};

use crate::job::{self, Job, Session, View};
use crate::masters::Master;
use crate::minion::Minion;
use crate::outbox::{self, Report};
use crate::stores;

/// A larger job is not kept on the list while its refusal waits: no limit would count its bytes.
const LISTED_REFUSAL_BYTES: usize = 1 << 10;

pub async fn run(minion: &'static Minion, job: Arc<Job>, is_urgent: bool) {
    announce_start(minion, &job).await;
    let work = move |session: &Session| {
        // Pillar may declare a blackout. The scheduler has waited for it as long as it should.
        if !is_urgent && session.job.own.is_none() {
            minion.pillar.await_first(minion);
        }
        let fields = job::execute(session);
        stores::record_job(&minion.config, &fields);
        fields
    };
    let fields = Session::run(minion, "job", job.clone(), View::default(), work).await;
    let fields = fields.unwrap_or_else(|error| job::failure(job.publish(), &error));
    minion.jobs.sequels.follow(minion, &job);
    match minion.masters.choose(job.master) {
        Some(master) if is_urgent => {
            outbox::overtake(minion, master, Report::Return(fields), job).await;
        }
        master => {
            conclude(minion, job, fields, true);
            if let Some(master) = master {
                master.outbox.await_room().await;
            }
        }
    }
}

pub fn refuse(minion: &Minion, job: Arc<Job>, error: &Error) {
    let (fields, is_small) =
        (job::failure(job.publish(), error), job.size() <= LISTED_REFUSAL_BYTES);
    conclude(minion, job, fields, is_small);
}

fn conclude(minion: &Minion, job: Arc<Job>, fields: Map, stays_listed: bool) {
    if let Some(own) = &job.own {
        return drop(own.done.try_send(fields));
    }
    if !stays_listed {
        minion.jobs.remove(&job);
    }
    if let Some(master) = minion.masters.choose(job.master) {
        master.outbox.post(&Report::Return(fields), stays_listed.then_some(job));
    }
}

/// A 3008 master may ask to hear when a job starts.
async fn announce_start(minion: &Minion, job: &Job) {
    let mut data = job.publish();
    let is_wanted = data.get("start_event").is_some_and(Value::is_truthy);
    let Some(Master { link, .. }) = minion.masters.choose(job.master).filter(|_| is_wanted) else {
        return;
    };
    let kept = ["jid", "fun", "tgt", "tgt_type", "user", "master_id", "metadata"];
    data.retain(|key, _| key.as_str().is_some_and(|key| kept.contains(&key)));
    data.insert("id", &minion.config.id);
    let tag = format!("salt/job/{}/start/{}", job.jid, minion.config.id);
    // Boxed, or every job's task would be as large as this rare request.
    if let Err(error) = Box::pin(link.send_event(&tag, data.into(), Map::new())).await {
        log::warn!("The start of job {} was not announced: {error}", job.jid);
    }
}
