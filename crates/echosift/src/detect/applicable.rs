//! Which options belong to which method. One that the method would ignore is a usage error.

use echosift_io::message;
use serde_json::json;

use super::Method::{Auto, Cfar, EmVa, Energy, GaHmm, RandomHmm};
use super::{DetectOptions, Method};
use crate::{Error, Message, Result};

/// Options by their saved names, and the methods that read them. The others apply to every method.
const OWNERS: [(&[&str], &[Method]); 11] = [
    (&["array"], &[Auto]),
    (&["false_alarms_per_hour"], &[Auto, Energy, Cfar]),
    (&["per_channel", "merge_gap"], &[GaHmm, RandomHmm, EmVa, Energy, Cfar]),
    (&["window", "levels", "iterations", "convergence", "majority"], &[GaHmm, RandomHmm, EmVa]),
    (&["votes", "unclear"], &[GaHmm, RandomHmm, EmVa]),
    (&["min_stay"], &[GaHmm, RandomHmm]),
    (&["genes", "generations", "mutation", "crossover"], &[GaHmm]),
    (&["group_gap"], &[EmVa]),
    (&["cfar", "false_alarm_probability"], &[Cfar]),
    (&["reference_cells", "guard_cells", "rank"], &[Cfar]),
    (&["threshold", "frame", "floor_time"], &[Energy]),
];

/// Fails on the first option that was changed from its default, and that the method does not read.
pub(super) fn check(options: &DetectOptions) -> Result<()> {
    // Paths need not be text, and only whether one is given matters here.
    let plain = DetectOptions {
        array: options.array.as_ref().filter(|_| options.steer.is_none()).map(|_| "given".into()),
        method: options.method,
        false_alarms_per_hour: options.false_alarms_per_hour,
        schemes: options.schemes.clone(),
        ..DetectOptions::default()
    };
    let (given, usual) = (json!(plain), json!(DetectOptions::default()));
    let foreign = OWNERS.iter().filter(|(_, methods)| !methods.contains(&options.method));
    for (names, methods) in foreign {
        if let Some(name) = names.iter().find(|&&name| given[name] != usual[name]) {
            let spell = |method: &Method| json!(method).to_string().replace('"', "");
            let needed = methods.iter().map(spell).collect::<Vec<_>>().join(" or ");
            return Err(Error::Usage(message![
                Message::option(name),
                " does not apply to `method` ",
                spell(&options.method),
                "; it needs `method` ",
                needed
            ]));
        }
    }
    Ok(())
}
