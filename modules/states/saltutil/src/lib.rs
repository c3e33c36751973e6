//! `saltutil.sync_all` and its kin, as states.
#![forbid(unsafe_code)]

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;

macro_rules! syncs {
    ($($state:ident)*) => {
        pinch_sdk::module! { states "saltutil": [$($state),*] }

        $(
            /// Calls the execution function of this name with the other arguments.
            #[state]
            fn $state(_name: Value, #[arg(keywords)] kwargs: Map) -> Result<Plan> {
                Ok(plan(stringify!($state), kwargs))
            }
        )*
    };
}

syncs! {
    sync_all sync_beacons sync_clouds sync_engines sync_executors sync_grains sync_log_handlers
    sync_matchers sync_modules sync_output sync_outputters sync_pillar sync_proxymodules
    sync_renderers sync_resources sync_returners sync_sdb sync_serializers sync_states sync_thorium
    sync_tops sync_utils sync_wrapper
}

fn plan(function: &'static str, kwargs: Map) -> Plan {
    Plan::change(format!("saltutil.{function} would have been run"), move |sys| {
        let kind = function.trim_start_matches("sync_");
        let (mut changes, comment) = match sys.call(&format!("saltutil.{function}"), kwargs) {
            Ok(Value::Map(by_kind)) => (by_kind, "Sync performed".into()),
            Ok(names) => (map! { kind => names }, format!("Updated {kind}.")),
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => bail!("Failed to run {function}: {error}"),
        };
        changes.retain(|_, names| names.is_truthy());
        let comment = if changes.is_empty() { "No updates to sync".into() } else { comment };
        Ok(Done::new(comment).with_changes(changes))
    })
}
