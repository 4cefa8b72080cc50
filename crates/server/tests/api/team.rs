//! A server in a scratch folder, with a clock that tests can move. With `EVALGATE_TEST_POSTGRES` it is on PostgreSQL.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use evalgate_server::admin::{self, NewUser};
use evalgate_server::{Config, Server};
use evalgate_store::{Older, Store, Timestamp};
use evalgate_testkit::Postgres;
use sea_orm::ConnectionTrait;
use serde_json::json;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::client::Client;

pub const PASSWORD: &str = "rye and caraway";

/// It is also the client of a key that has every permission.
pub struct Team {
    client: Client,
    pub store: Store,
    pub setup_link: Option<String>,
    seconds_ahead: Arc<AtomicI64>,
    serving: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    runtime: Runtime,
    pub folder: TempDir,
    pub postgres: Option<Postgres>,
}

impl Team {
    pub fn new() -> Self {
        Self::with_settings(&[])
    }

    /// Settings are named without `EVALGATE_`. Unless they say otherwise, loopback may be called.
    pub fn with_settings(settings: &[(&str, &str)]) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let folder = TempDir::new().unwrap();
        let postgres = Postgres::if_configured();
        let store = match &postgres {
            Some(postgres) => {
                runtime.block_on(Store::connect(&postgres.url, Duration::from_secs(30), Older::Migrate)).unwrap()
            }
            None => runtime.block_on(Store::open(folder.path())).unwrap(),
        };
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let client = Client { runtime: runtime.handle().clone(), http, url: String::new(), headers: Vec::new() };
        let mut team = Self {
            client,
            store,
            setup_link: None,
            seconds_ahead: Arc::default(),
            serving: None,
            runtime,
            folder,
            postgres,
        };
        team.client = team.key_in(None, None);
        team.restart(settings);
        team
    }

    pub fn restart(&mut self, settings: &[(&str, &str)]) {
        self.try_restart(settings).unwrap();
    }

    /// The address changes, so clients other than the team's own must be made again.
    pub fn try_restart(&mut self, settings: &[(&str, &str)]) -> evalgate_server::Result<()> {
        self.stop();
        let setting = |name: &str| {
            let mut all = settings.iter().chain(&[("ALLOW_HOSTS", "127.0.0.1")]);
            all.find(|(short, _)| name == format!("EVALGATE_{short}")).map(|(_, value)| value.to_string())
        };
        let (mut config, ahead) =
            (Config::new(self.folder.path().into(), setting).unwrap(), self.seconds_ahead.clone());
        config.clock = Arc::new(move || Timestamp::now().plus_seconds(ahead.load(Ordering::SeqCst)));
        config.tick = Duration::from_millis(50);
        let listener = self.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        self.client.url = format!("http://{}", listener.local_addr().unwrap());
        let server = self.block_on(Server::start(config, self.store.clone(), listener))?;
        self.setup_link = self.block_on(server.setup_link())?;
        let (stop, stopped) = oneshot::channel();
        let serve = async { server.serve(async { drop(stopped.await) }).await.unwrap() };
        self.serving = Some((stop, self.runtime.spawn(serve)));
        Ok(())
    }

    pub fn stop(&mut self) {
        if let Some((stop, serving)) = self.serving.take() {
            drop(stop);
            self.block_on(serving).unwrap();
        }
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    pub fn advance(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, Ordering::SeqCst);
    }

    /// A key with only these permissions, which have spaces between them.
    pub fn key(&self, permissions: &str) -> Client {
        self.key_in(None, Some(&permissions.split_whitespace().map(str::to_owned).collect::<Vec<_>>()))
    }

    /// A key of another workspace, with every permission there.
    pub fn outsider(&self) -> Client {
        self.key_in(Some("Other"), None)
    }

    pub fn key_in(&self, workspace: Option<&str>, permissions: Option<&[String]>) -> Client {
        self.with_key(&self.block_on(admin::add_key(&self.store, "test", permissions, workspace)).unwrap())
    }

    /// Can be called once.
    pub fn owner(&self) -> Client {
        self.person("owner")
    }

    /// Someone new with this role, signed in.
    pub fn person(&self, role: &str) -> Client {
        let email = &format!("{role}@bakery.example");
        let new = NewUser { email, name: None, password: PASSWORD, is_owner: role == "owner", role, workspace: None };
        self.block_on(admin::add_user(&self.store, new)).unwrap();
        self.signed_in("POST /auth/login", json!({"email": email, "password": PASSWORD}))
    }

    #[track_caller]
    pub fn signed_in(&self, route: &str, body: serde_json::Value) -> Client {
        let answer = self.anonymous().call(route, body);
        assert_eq!(answer.status, 200, "{}", answer.text);
        let cookie = answer.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        self.with(&[("cookie", cookie), ("x-csrf-token", answer.json["csrfToken"].as_str().unwrap())])
    }

    /// Runs a statement whenever `event` happens, such as `AFTER INSERT ON versions`.
    pub fn trigger(&self, event: &str, condition: &str, statement: &str) {
        let trigger = format!("CREATE TRIGGER planted {event} FOR EACH ROW WHEN ({condition})");
        self.sql(&match self.postgres {
            Some(_) => format!(
                "CREATE FUNCTION planted() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN NEW; END $$; \
                 {trigger} EXECUTE FUNCTION planted()"
            ),
            None => format!("{trigger} BEGIN {statement}; END"),
        });
    }

    pub fn drop_trigger(&self) {
        self.sql(if self.postgres.is_some() { "DROP FUNCTION planted CASCADE" } else { "DROP TRIGGER planted" });
    }

    /// Changes the database behind the server's back, as a fault would.
    pub fn sql(&self, sql: &str) {
        if let Some(postgres) = &self.postgres {
            return drop(postgres.sql(sql));
        }
        self.block_on(async {
            let url = format!("sqlite://{}", self.folder.path().join("evalgate.db").display());
            sea_orm::Database::connect(url).await.unwrap().execute_unprepared(sql).await.unwrap();
        });
    }
}

impl Deref for Team {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
