//! The MCP servers of a run's flows: what each offers, and the sessions with it.
//!
//! An execution has its sessions to itself, so a server that hangs or dies is that case's Error and no other's.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use evalgate_core::flow::{Flow, Listing, McpServer, Offer, Tool};
use evalgate_core::text;
use evalgate_models::{CallError, Clock, ErrorKind, McpSession, ToolOutput};
use serde_json::Value;
use tokio::process::Child;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tokio::time::{timeout, timeout_at};

use crate::process::{self, Group};
use crate::{Fault, Models};

/// How long a program that has closed its output gets to say why.
const LAST_WORDS: Duration = Duration::from_millis(500);
const LIVE_LISTING_AGE: Duration = Duration::from_secs(30);

/// What each MCP server of a flow offers, by `Tool::listing_key`.
pub type Listings = BTreeMap<String, Listing>;

#[derive(Default)]
pub(crate) struct Servers(Mutex<HashMap<Key, Arc<Server>>>);

/// The same command is another program in another folder.
type Key = (Option<String>, Option<PathBuf>);

pub(crate) struct Server {
    first_asked: Instant,
    offers: OnceCell<Vec<Offer>>,
    idle: Mutex<Vec<Session>>,
}

struct Session {
    client: McpSession,
    program: Option<Program>,
}

struct Program {
    errors: JoinHandle<Result<String, String>>,
    _group: Group,
    _child: Child,
}

/// One execution's hold on a server. A session is opened when a tool is first called, and goes back if it is sound.
pub(crate) struct Lease {
    server: Arc<Server>,
    session: OnceCell<Session>,
    /// A call that was given up still counts, as the server may be at work on it yet.
    unanswered: AtomicUsize,
}

/// A tool's server, with what is needed to reach it.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'a> {
    pub tool: &'a Tool,
    pub models: &'a Models,
    pub folder: Option<&'a Path>,
    /// Real traffic follows a server that changes its tools. A test must not.
    pub is_live: bool,
}

impl Models {
    /// Asks each MCP server of the flow for its tools, and refuses a name that it does not have or that is taken.
    pub async fn list_tools(&self, flow: &Flow, folder: Option<&Path>, limit: Duration) -> Result<Listings, Fault> {
        let mut listings = Listings::new();
        for (tool, key) in flow.tools().filter_map(|tool| Some((tool, tool.listing_key()?))) {
            let reach = Reach { tool, models: self, folder, is_live: false };
            listings.insert(key, Listing::of(reach.lease().offers(reach, &Clock::new(limit)).await?));
        }
        match flow.doubled_tool(&listings) {
            Some(name) => {
                Err(format!("two tools of one step are named `{name}`; choose among an MCP server's with `only`")
                    .into())
            }
            None => Ok(listings),
        }
    }
}

impl Reach<'_> {
    pub fn lease(self) -> Lease {
        let key = (self.tool.listing_key(), self.folder.map(Path::to_owned));
        let mut servers = self.models.mcp.0.lock().unwrap_or_else(PoisonError::into_inner);
        servers.retain(|_, server| !self.is_live || server.first_asked.elapsed() < LIVE_LISTING_AGE);
        let new = || Arc::new(Server { first_asked: Instant::now(), offers: OnceCell::new(), idle: Mutex::default() });
        let server = servers.entry(key).or_insert_with(new).clone();
        Lease { server, session: OnceCell::new(), unanswered: 0.into() }
    }

    async fn open(self, clock: &Clock) -> Result<(Session, Vec<Offer>), Fault> {
        let open = async {
            let session = match &self.tool.mcp {
                Some(McpServer { run: Some(line), .. }) => self.start(line.clone().into()).await?,
                _ => {
                    let client = self.models.connection(self.tool.connection())?.open_mcp(&mut clock.clone()).await;
                    Session { client: client.map_err(|error| self.fault(&error))?, program: None }
                }
            };
            let offers = session.client.offers(self.tool.only.as_deref()).await.map_err(|error| self.fault(&error))?;
            let names: Vec<&str> = offers.iter().map(|offer| offer.name.as_str()).collect();
            if let Some(unknown) = self.tool.picked_names().find(|name| !names.contains(&name.as_str())) {
                return Err(format!("{}: {}", self.name(), text::unknown("tool", unknown, &names)).into());
            }
            Ok((session, offers))
        };
        timeout_at(clock.deadline(), open).await.map_err(|_| self.overrun(clock))?
    }

    async fn start(self, words: Vec<String>) -> Result<Session, Fault> {
        let program = words.first().map_or("", String::as_str);
        let (mut child, group) = process::start(process::command(&words, self.folder)?, program)?;
        let errors = tokio::spawn(process::read_end(child.stderr.take()));
        let (output, input) =
            child.stdout.take().zip(child.stdin.take()).ok_or_else(|| "it has no pipes".to_owned())?;
        let program = Program { errors, _group: group, _child: child };
        match McpSession::over_pipes(output, input).await {
            Ok(client) => Ok(Session { client, program: Some(program) }),
            Err(error) => {
                let errors = timeout(LAST_WORDS, program.errors).await.ok().and_then(|it| it.ok()?.ok());
                let said = errors.map(|errors| process::last_words(&errors)).filter(|said| !said.is_empty());
                let message = said.map_or(error.message, |said| format!("it ended before it answered: {said}"));
                Err(self.fault(&CallError { message, ..error }))
            }
        }
    }

    fn name(self) -> String {
        let command = self.tool.program().map(|line| Vec::from(line.clone()).join(" "));
        format!("the MCP server `{}`", text::one_line(command.as_deref().or(self.tool.connection()).unwrap_or(""), 100))
    }

    fn fault(self, error: &CallError) -> Fault {
        Fault::of_call(&self.name(), error)
    }

    fn overrun(self, clock: &Clock) -> Fault {
        let kind = if self.tool.program().is_some() { ErrorKind::Unusable } else { ErrorKind::Outage };
        self.fault(&CallError { kind, status: None, message: clock.overrun() })
    }
}

impl Lease {
    /// A server is asked once, so that every case of a run is offered the same tools.
    pub async fn offers(&self, reach: Reach<'_>, clock: &Clock) -> Result<&[Offer], Fault> {
        let ask = async || {
            let (session, offers) = reach.open(clock).await?;
            self.server.put_back(session);
            Ok(offers)
        };
        self.server.offers.get_or_try_init(ask).await.map(Vec::as_slice)
    }

    pub async fn call(
        &self,
        reach: Reach<'_>,
        name: &str,
        arguments: &Value,
        clock: &Clock,
    ) -> Result<ToolOutput, Fault> {
        let take_or_open = async || {
            if let Some(idle) = self.server.take() {
                return Ok(idle);
            }
            let (session, offers) = reach.open(clock).await?;
            if !reach.is_live && Listing::of(&offers) != Listing::of(self.offers(reach, clock).await?) {
                return Err(Fault::from(format!("{} has changed its tools since it was first asked", reach.name())));
            }
            Ok(session)
        };
        let session = self.session.get_or_try_init(take_or_open).await?;
        self.unanswered.fetch_add(1, Relaxed);
        let called = timeout_at(clock.deadline(), session.client.call(name, arguments)).await;
        let output = called.map_err(|_| reach.overrun(clock))?.map_err(|error| reach.fault(&error))?;
        self.unanswered.fetch_sub(1, Relaxed);
        Ok(output)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(session) = self.session.take().filter(|_| *self.unanswered.get_mut() == 0) {
            self.server.put_back(session);
        }
    }
}

impl Server {
    fn take(&self) -> Option<Session> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.retain(|session| {
            !session.client.is_closed() && session.program.as_ref().is_none_or(|it| !it.errors.is_finished())
        });
        idle.pop()
    }

    fn put_back(&self, session: Session) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(session);
    }
}
