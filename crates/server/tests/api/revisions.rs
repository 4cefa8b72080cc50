//! A change to a draft that began from an older revision overwrites nothing.

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

type Change<'a> = &'a dyn Fn(&str);

#[test]
fn a_stale_save_discard_or_restore_is_refused_whatever_came_between() {
    let team = Team::new();
    let publish = |flow: &str| drop(team.ok(&format!("POST /flow-drafts/{flow}/publish"), NOTHING));
    let save = |flow: &str| drop(team.save(flow, replying("theirs")));
    let instant =
        |flow: &str| drop(team.ok(&format!("PUT /flow-drafts/{flow}/settings"), json!({"publishInstantly": true})));
    let histories: [&[Change]; 4] = [&[&save], &[&save, &publish], &[&instant], &[&instant, &save]];
    for history in histories {
        let flow = team.flow(replying("first"));
        let path = format!("/flow-drafts/{flow}");
        let read = team.get(&path);
        let (revision, first) = (read["revision"].as_str().unwrap(), read["lastPublished"]["sha"].as_str().unwrap());
        history.iter().for_each(|colleague| colleague(&flow));
        let theirs = team.get(&path);

        let mine = |revision: &Value| json!({"flowData": replying("mine"), "revision": revision});
        for (route, body) in [
            (format!("PUT {path}"), mine(&revision.into())),
            (format!("DELETE {path}?revision={revision}"), NOTHING),
            (format!("POST /flow-versions/{flow}/{first}/restore"), json!({"revision": revision})),
        ] {
            team.refuses(&route, body, 409, "has changed since you read it");
            assert_eq!(team.get(&path), theirs, "{route}");
        }
        team.ok(&format!("PUT {path}"), mine(&theirs["revision"]));
    }
}

#[test]
fn an_edit_outlasts_the_publishing_of_the_draft_that_it_began_from() {
    let team = Team::new();
    let flow = team.flow(replying("first"));
    let revision = team.save(&flow, replying("second"))["revision"].take();
    team.ok(&format!("POST /flow-drafts/{flow}/publish"), NOTHING);
    let saved =
        team.ok(&format!("PUT /flow-drafts/{flow}"), json!({"flowData": replying("third"), "revision": revision}));
    assert_eq!(pick(&saved, "draft.flowData.steps.0.reply.text draft.stale"), json!(["third", false]));
}
