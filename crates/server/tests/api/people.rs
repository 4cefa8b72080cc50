//! Signing in, invitations, roles, keys and workspaces.

use evalgate_server::admin;
use serde_json::{Value, json};

use crate::client::*;
use crate::team::{PASSWORD, Team};

fn token(link: &str) -> &str {
    link.split_once("token=").unwrap().1
}

fn login(email: &str, password: &str) -> Value {
    json!({"email": email, "password": password})
}

#[test]
fn the_first_start_gives_a_link_that_creates_the_owner_once() {
    let mut team = Team::new();
    let stale = team.setup_link.clone().unwrap();
    team.restart(&[]);
    let accept =
        |link: &str, password| json!({"token": token(link), "email": " Owner@Bakery.example", "password": password});
    let link = team.setup_link.clone().unwrap();
    team.refused("POST /auth/accept", accept(&stale, PASSWORD), 401);
    team.refuses("POST /auth/accept", accept(&link, "short"), 400, "8 to");
    let owner = team.signed_in("POST /auth/accept", accept(&link, PASSWORD));
    assert_eq!(pick(&owner.get("/auth/me"), "email isOwner"), json!(["owner@bakery.example", true]));
    team.refused("POST /auth/accept", accept(&link, PASSWORD), 401);
    team.restart(&[]);
    assert_eq!((&team.setup_link, &team.get("/auth/me")["isOwner"]), (&None, &json!(false)));
}

#[test]
fn a_cookie_needs_its_csrf_token_to_change_anything() {
    let team = Team::with_settings(&[("PUBLIC_URL", "https://evals.bakery.example")]);
    let (editor, other) = (team.person("editor"), team.person("member"));
    let (cookie, dataset) = (("cookie", &*editor.headers[0].1), json!({"name": "cases"}));
    team.with(&[cookie]).get("/datasets");
    team.with(&[cookie]).refuses("POST /datasets/set", dataset.clone(), 403, "X-CSRF-Token");
    team.with(&[cookie, ("x-csrf-token", &other.headers[1].1)]).refused("POST /datasets/set", dataset.clone(), 403);
    editor.create("/datasets/set", dataset);
    let body = login("editor@bakery.example", PASSWORD);
    team.send(team.request("POST /auth/login").header("content-type", "text/plain").body(body.to_string()))
        .refusal(400);
    let set = team.call("POST /auth/login", body).headers["set-cookie"].to_str().unwrap().to_owned();
    assert!(set.ends_with("HttpOnly; SameSite=Lax; Secure"), "{set}");
    editor.ok("POST /auth/logout", NOTHING);
    editor.refused("GET /auth/me", NOTHING, 401);
    team.advance(15 * 86_400);
    other.refused("GET /auth/me", NOTHING, 401);
}

#[test]
fn wrong_passwords_are_throttled() {
    let team = Team::new();
    team.person("member");
    let wrong = team.refused("POST /auth/login", login("nobody@bakery.example", "guess"), 401);
    for _ in 0..5 {
        assert_eq!(team.refused("POST /auth/login", login("MEMBER@bakery.example", "guess"), 401), wrong);
    }
    let answer = team.call("POST /auth/login", login("member@bakery.example", PASSWORD));
    assert!(answer.refusal(429).contains("Try again") && answer.headers.contains_key("retry-after"));
    team.advance(301);
    team.ok("POST /auth/login", login("member@bakery.example", PASSWORD));
}

#[test]
fn a_new_password_ends_every_sign_in() {
    let team = Team::new();
    let member = team.person("member");
    team.block_on(admin::reset_password(&team.store, "member@bakery.example", "from the operator")).unwrap();
    member.refused("GET /auth/me", NOTHING, 401);
    team.refused("POST /auth/login", login("member@bakery.example", PASSWORD), 401);
    let member = team.signed_in("POST /auth/login", login("member@bakery.example", "from the operator"));
    member.refused("PUT /auth/password", json!({"currentPassword": "wrong", "newPassword": "one of my own"}), 401);
    member.ok("PUT /auth/password", json!({"currentPassword": "from the operator", "newPassword": "one of my own"}));
    member.refused("GET /auth/me", NOTHING, 401);
    team.ok("POST /auth/login", login("member@bakery.example", "one of my own"));
}

#[test]
fn an_invitation_gives_its_role_and_cannot_take_an_account_over() {
    let team = Team::new();
    let (outsider, invite) = (team.outsider(), json!({"email": "new@bakery.example", "roleId": "member"}));
    let accept = |by: &Client, password: &str| json!({"token": token(by.ok("POST /invitations", invite.clone())["link"].as_str().unwrap()), "password": password});
    let member = team.signed_in("POST /auth/accept", accept(&team, PASSWORD));
    member.get("/datasets");
    member.refused("POST /datasets/set", json!({"name": "cases"}), 403);
    let elsewhere = json!({"workspaceId": outsider.get("/auth/me")["workspaceId"]});
    member.refused("PUT /auth/workspace", elsewhere.clone(), 404);
    team.refused("POST /auth/accept", accept(&outsider, "the inviter's choice"), 401);
    team.signed_in("POST /auth/accept", accept(&outsider, PASSWORD));
    assert_eq!(column(&member.get("/workspaces"), "name"), json!(["Default", "Other"]));
    member.ok("PUT /auth/workspace", elsewhere);
    outsider.ok(&format!("DELETE /members/{}", id(&outsider.get("/members")[0])), NOTHING);
    member.refused("GET /datasets", NOTHING, 401);
    let late = accept(&outsider, PASSWORD);
    team.advance(8 * 86_400);
    team.refuses("POST /auth/accept", late, 401, "expired");
}

#[test]
fn a_role_takes_effect_at_once_and_cannot_go_while_it_is_held() {
    let team = Team::new();
    team.refuses(
        "POST /roles",
        json!({"name": "x", "permissions": ["dataset:view"]}),
        400,
        "did you mean `datasets:view`",
    );
    let role = team.create("/roles", json!({"name": "taster", "permissions": "[\"datasets:view\"]"}));
    let taster = team.person("taster");
    taster.refused("GET /evaluators", NOTHING, 403);
    team.ok(&format!("PUT /roles/{role}"), json!({"permissions": ["evaluators:view"]}));
    taster.get("/evaluators");
    team.refused(&format!("DELETE /roles/{role}"), NOTHING, 409);
    team.refused("PUT /roles/admin", json!({"permissions": []}), 400);
    team.refused("POST /roles", json!({"name": "ADMIN"}), 409);
    let member = column(&team.get("/roles"), "permissions")[0].clone();
    assert!(items(&member).iter().all(|key| key.as_str().unwrap().ends_with(":view")));
    assert_eq!(team.audited(), ["key.created", "role.created", "member.added", "role.changed"]);
}

#[test]
fn nobody_hands_out_more_than_they_have() {
    let team = Team::new();
    let maker = team.key("apikeys:create apikeys:update apikeys:view users:manage roles:manage datasets:view");
    let more = json!({"keyName": "k", "name": "r", "permissions": ["datasets:delete"]});
    let made = maker.ok("POST /apikey", json!({"keyName": "k", "permissions": ["datasets:view"]}));
    for route in ["POST /apikey", &format!("PUT /apikey/{}", id(&made)), "POST /roles"] {
        maker.refuses(route, more.clone(), 403, "datasets:delete");
    }
    maker.refused("POST /invitations", json!({"email": "a@bakery.example", "roleId": "admin"}), 403);
    team.person("admin");
    maker.refused(&format!("DELETE /members/{}", id(&team.get("/members")[0])), NOTHING, 403);
    let secret = made["apiKey"].as_str().unwrap();
    team.with_key(secret).get("/datasets");
    assert!(!maker.get("/apikey").to_string().contains(secret));
    team.ok(&format!("DELETE /apikey/{}", id(&made)), NOTHING);
    team.with_key(secret).refused("GET /datasets", NOTHING, 401);
}

#[test]
fn workspaces_are_the_owners() {
    let team = Team::new();
    let owner = team.owner();
    team.person("admin").refused("POST /workspaces", json!({"name": "Shop"}), 403);
    let shop = owner.create("/workspaces", json!({"name": "Shop"}));
    owner.refused("POST /workspaces", json!({"name": "shop"}), 409);
    let there = team.key_in(Some("Shop"), None);
    let flow = there.flow(replying("a"));
    owner.refused(&format!("DELETE /workspaces/{shop}"), NOTHING, 409);
    there.ok(&format!("DELETE /chatflows/{flow}"), NOTHING);
    owner.ok(&format!("DELETE /workspaces/{shop}"), NOTHING);
    there.refused("GET /auth/me", NOTHING, 401);
}

#[test]
fn someone_who_is_removed_cannot_come_back_through_a_link_they_kept() {
    let team = Team::new();
    let admin = team.person("admin");
    let invite = |email| admin.ok("POST /invitations", json!({"email": email, "roleId": "admin"}))["link"].take();
    admin.refused("POST /invitations", json!({"email": "admin@bakery.example", "roleId": "admin"}), 409);
    let links = ["admin-at-work@bakery.example", "admin-at-home@bakery.example"].map(invite);
    team.ok(&format!("DELETE /members/{}", id(&team.get("/members")[0])), NOTHING);
    for link in links {
        team.refused("POST /auth/accept", json!({"token": token(link.as_str().unwrap()), "password": PASSWORD}), 401);
    }
}
