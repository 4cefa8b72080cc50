//! The web app's files, and what it asks before anyone is signed in.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::client::*;
use crate::team::{PASSWORD, Team};

fn fetch(team: &Team, path: &str) -> reqwest::RequestBuilder {
    team.http.get(format!("{}{path}", team.url))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn token_of(link: &str) -> &str {
    link.split_once("/welcome?token=").unwrap().1
}

#[test]
fn every_file_is_served_as_it_is_with_its_type() {
    let (team, folder) = (Team::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("assets"));
    let files = files_in(&folder);
    assert!(files.contains(&folder.join("index.html")));
    for file in files {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap().replace('\\', "/");
        let answer = team.send(fetch(&team, &format!("/assets/{name}")));
        assert_eq!(answer.text, std::fs::read_to_string(&file).unwrap(), "{name}");
        let media_type = match name.rsplit('.').next().unwrap() {
            "html" => "text/html; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "js" => "text/javascript; charset=utf-8",
            "svg" => "image/svg+xml",
            other => panic!("say here which type a .{other} file must have"),
        };
        assert_eq!(answer.headers["content-type"], media_type, "{name}");
    }
}

#[test]
fn any_other_address_is_the_app_under_a_strict_policy() {
    let team = Team::new();
    let index = team.send(fetch(&team, "/assets/index.html")).text;
    for path in ["/", "/welcome?token=a", "/flows/1/versions", "/api-keys"] {
        let page = team.send(fetch(&team, path));
        assert_eq!((page.status, &page.text), (200, &index), "{path}");
        let policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
            connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
        let headers = ["content-security-policy", "referrer-policy", "x-content-type-options"];
        assert_eq!(headers.map(|name| &page.headers[name]), [policy, "no-referrer", "nosniff"]);
    }
    for path in ["/api", "/api/v2/ping", "/v1/nowhere", "/assets", "/assets/none.js", "/assets/..%2fCargo.toml"] {
        team.send(fetch(&team, path)).refusal(404);
    }
    team.send(team.http.post(format!("{}/welcome", team.url))).refusal(404);
}

#[test]
fn a_browser_may_keep_a_file_but_nothing_of_the_api() {
    let team = Team::new();
    let first = team.send(fetch(&team, "/"));
    assert_eq!(first.headers["cache-control"], "no-cache");
    let again = team.send(fetch(&team, "/").header("if-none-match", &first.headers["etag"]));
    assert_eq!((again.status, again.text.as_str()), (304, ""));
    assert_eq!(team.send(fetch(&team, "/").header("if-none-match", "\"older\"")).status, 200);
    assert_eq!(team.call("GET /auth/me", NOTHING).headers["cache-control"], "no-store");
}

#[test]
fn the_session_says_who_is_there_and_never_refuses() {
    let team = Team::new();
    assert_eq!(team.anonymous().get("/auth/session"), json!({"me": null, "needsOwner": true}));
    let owner = team.owner();
    assert_eq!(owner.get("/auth/session"), json!({"me": owner.get("/auth/me"), "needsOwner": false}));
    owner.ok("POST /auth/logout", NOTHING);
    assert_eq!(owner.get("/auth/session"), json!({"me": null, "needsOwner": false}));
}

#[test]
fn a_link_says_what_it_is_for_and_serves_nothing_else() {
    let team = Team::new();
    let invitation = team.ok("POST /invitations", json!({"email": "new@bakery.example", "roleId": "member"}));
    for (link, described) in [
        (team.setup_link.as_deref().unwrap(), json!({"purpose": "setup", "email": null})),
        (invitation["link"].as_str().unwrap(), json!({"purpose": "invitation", "email": "new@bakery.example"})),
    ] {
        let (stranger, token) = (team.anonymous(), json!({"token": token_of(link)}));
        assert_eq!(stranger.ok("POST /auth/link", token.clone()), described);
        stranger.refused("POST /auth/enter", token.clone(), 401);
        stranger
            .ok("POST /auth/accept", with(token.clone(), json!({"email": "o@bakery.example", "password": PASSWORD})));
        stranger.refuses("POST /auth/link", token, 401, "has been used");
    }
    let cookie = team.person("editor").headers[0].1.clone();
    for route in ["POST /auth/link", "POST /auth/enter"] {
        team.anonymous().refused(route, json!({"token": cookie.split_once('=').unwrap().1}), 401);
    }
}
