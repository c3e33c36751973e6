//! A job from the moment that it has a slot: its thread, and its return.

use std::sync::Arc;

use pinch_sdk::{Error, Map, Value};

use crate::job::{self, Job, Session, View};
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
    if is_urgent {
        outbox::overtake(minion, Report::Return(fields), job).await;
    } else {
        conclude(minion, job, fields);
        minion.outbox.await_room().await;
    }
}

pub fn refuse(minion: &Minion, job: Arc<Job>, error: &Error) {
    let fields = job::failure(job.publish(), error);
    if job.own.is_none() && job.size() > LISTED_REFUSAL_BYTES {
        minion.jobs.remove(&job);
        return minion.outbox.post(&Report::Return(fields), None);
    }
    conclude(minion, job, fields);
}

fn conclude(minion: &Minion, job: Arc<Job>, fields: Map) {
    match &job.own {
        Some(own) => drop(own.done.try_send(fields)),
        None => minion.outbox.post(&Report::Return(fields), Some(job)),
    }
}

/// A 3008 master may ask to hear when a job starts.
async fn announce_start(minion: &Minion, job: &Job) {
    let mut data = job.publish();
    let Some(link) =
        minion.link.as_ref().filter(|_| data.get("start_event").is_some_and(Value::is_truthy))
    else {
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
