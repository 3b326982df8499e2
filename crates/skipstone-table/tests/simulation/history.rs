//! One history: the scheduler, and the checks.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use object_store::{ObjectStore, path::Path};
use rand::distr::weighted::WeightedIndex;
use rand::prelude::*;
use skipstone_table::{
    At, ErrorKind, Operation, Pairs, Progress, Store, Table, Transaction, WriteMode, verify,
};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::actions::{Action, Handle, write};
use crate::model::{Contents, Row};
use crate::store::{Fault, Request, Scheduled};

const CLIENTS: usize = 3;
const ACTIONS: usize = 16;
const KINDS: usize = 13;
const TAGS: [&str; 2] = ["x", "y"];

pub struct Violation {
    pub summary: String,
    pub detail: String,
}

type Checked<T = ()> = Result<T, Violation>;
type Outcome = skipstone_table::Result<Option<Table>>;

struct Client {
    handle: Handle,
    requests: mpsc::UnboundedReceiver<Request>,
    running: Option<Running>,
}

struct Running {
    action: Action,
    task: JoinHandle<Outcome>,
    waiting: VecDeque<Request>,
    /// The generation of the table that it is meant for.
    generation: u32,
    commits: u32,
    /// Whether the manifest or tag that it last created would not survive a power loss.
    is_unsynced: bool,
}

struct History<'a> {
    rng: StdRng,
    fault_rate: f64,
    /// How likely a client is to keep its turn. Some faults need a long stall, and others a close race.
    stickiness: f64,
    /// How often each of the [`KINDS`] of action is drawn. A race shows sooner among few kinds.
    weights: [u32; KINDS],
    objects: Arc<InMemory>,
    /// Reaches the objects at once, and never fails.
    direct: Store,
    clients: Vec<Client>,
    generation: u32,
    version: u64,
    latest: Contents,
    /// The contents and generation of every commit, by its id.
    commits: HashMap<String, (Contents, u32)>,
    /// Whether a commit that was under way when the table was made again may have left its manifest.
    may_have_stray: bool,
    next_value: i64,
    /// Whether each chunk and segment but the last goes into a tree.
    has_trees: bool,
    log: Vec<String>,
    events: &'a mut BTreeMap<&'static str, u64>,
}

/// Counts what happened in `events`.
pub async fn run(seed: u64, events: &mut BTreeMap<&'static str, u64>) -> Checked {
    let mut rng = StdRng::seed_from_u64(seed);
    let objects = Arc::new(InMemory::new());
    let mut history = History {
        fault_rate: *[0.0, 0.02, 0.1].choose(&mut rng).unwrap(),
        stickiness: *[0.3, 0.8, 0.95].choose(&mut rng).unwrap(),
        weights: std::array::from_fn(|_| *[1, 1, 4, 16].choose(&mut rng).unwrap()),
        rng,
        direct: Store::new(objects.clone(), "table".into(), "table"),
        objects,
        clients: Vec::new(),
        generation: 0,
        version: 0,
        latest: Contents { columns: Vec::new(), rows: Vec::new() },
        commits: HashMap::new(),
        may_have_stray: false,
        next_value: 0,
        has_trees: seed.is_multiple_of(4),
        log: Vec::new(),
        events,
    };
    history.make_table().await;
    for _ in 0..CLIENTS {
        history.add_client().await;
    }
    match timeout(Duration::from_secs(30), history.play()).await {
        Ok(checked) => checked,
        Err(_) => history.fail("a history never ends", ""),
    }
}

impl History<'_> {
    async fn play(&mut self) -> Checked {
        let mut actions_left = ACTIONS;
        let mut nth = 0;
        while actions_left > 0 || self.running().count() > 0 {
            if !self.rng.random_bool(self.stickiness) {
                nth = self.rng.random_range(0..CLIENTS);
            }
            if self.clients[nth].running.is_some() {
                self.take_turn(nth).await?;
            } else if actions_left > 0 {
                actions_left -= 1;
                if self.rng.random_bool(0.04) && self.may_remake() {
                    self.count("remake");
                    self.make_table().await;
                } else {
                    self.start(nth).await?;
                }
            }
        }
        self.check_files().await
    }

    fn running(&self) -> impl Iterator<Item = &Running> {
        self.clients.iter().filter_map(|client| client.running.as_ref())
    }

    /// No store removes a file on condition, so nothing can keep a removal that is decided from the
    /// new table's file of that name.
    fn may_remake(&self) -> bool {
        let takes_back = |request: &Request| {
            request.verb == "delete" && matches!(request.path.extension(), Some("manifest" | "tag"))
        };
        let removes = |one: &Running| {
            matches!(one.action, Action::Vacuum | Action::Untag(_))
                || one.waiting.iter().any(takes_back)
        };
        self.running().count() <= 1 && !self.running().any(removes)
    }

    async fn make_table(&mut self) {
        let paths: Vec<_> = self.objects.list(None).collect().await;
        for file in paths {
            self.objects.delete(&file.unwrap().location).await.unwrap();
        }
        self.latest = self.new_contents();
        self.generation += 1;
        self.version = 1;
        self.may_have_stray = false;
        let table = write(&self.direct, WriteMode::Create, &self.latest).await.unwrap();
        self.commits.insert(table.commit_id().into(), (self.latest.clone(), self.generation));
        if self.has_trees {
            let mut transaction = Transaction::new(&table, Operation::Configure);
            let values = [("skipstone.fan_out".into(), Some("2".into()))].into();
            transaction.configure(Pairs { values, replaces: false });
            let table = transaction.commit(Ok(())).await.unwrap().table;
            self.version = table.version();
            self.commits.insert(table.commit_id().into(), (self.latest.clone(), self.generation));
        }
        self.log.push(format!("the table is made, with {:?}", self.latest));
    }

    async fn add_client(&mut self) {
        let (sender, mut requests) = mpsc::unbounded_channel();
        let objects = Scheduled { objects: self.objects.clone(), requests: sender };
        // As in another process. Through a shared cache, one client could wait for another's read.
        let store = Store::new(Arc::new(objects), "table".into(), "table");
        let mut open = Table::open_if_exists(&store);
        let table = loop {
            tokio::select! {
                table = &mut open => break table.unwrap().unwrap(),
                Some(request) = requests.recv() => request.turn.send(None).unwrap(),
            }
        };
        let handle = Handle { table, contents: self.latest.clone(), generation: self.generation };
        self.clients.push(Client { handle, requests, running: None });
    }

    fn new_row(&mut self, columns: &[String]) -> Row {
        let cell = |name: &String| {
            self.next_value += 1;
            (name.clone(), self.next_value)
        };
        columns.iter().map(cell).collect()
    }

    fn new_contents(&mut self) -> Contents {
        let columns = vec!["a".to_owned()];
        Contents { rows: vec![self.new_row(&columns), self.new_row(&columns)], columns }
    }

    fn draw(&mut self, seen: &Contents) -> Action {
        let position = self.rng.random_range(0..seen.rows.len().max(1));
        let tag = TAGS.choose(&mut self.rng).unwrap().to_string();
        match self.rng.sample(WeightedIndex::new(self.weights).unwrap()) {
            0 => Action::Open(None),
            1 => Action::Open(Some(self.rng.random_range(1..=self.version).into())),
            2 => Action::Open(Some(At::Tag(tag))),
            3 if !seen.rows.is_empty() => Action::Delete(position),
            4 if !seen.rows.is_empty() => Action::Update(position, self.new_row(&seen.columns)),
            5 if !seen.rows.is_empty() => Action::Compact,
            6 => {
                self.next_value += 1;
                let name = format!("c{}", self.next_value);
                if position == 0 { Action::AddColumn(name) } else { Action::Fill(name) }
            }
            7 => Action::Overwrite(self.new_contents()),
            8 => Action::Restore,
            9 => Action::Tag(tag),
            10 => Action::Untag(tag),
            11 => Action::Vacuum,
            _ => Action::Insert(self.new_row(&seen.columns)),
        }
    }

    async fn start(&mut self, nth: usize) -> Checked {
        let handle = self.clients[nth].handle.clone();
        let action = self.draw(&handle.contents);
        self.log.push(format!("{nth} starts {action:?} at version {}", handle.table.version()));
        let is_by_place = matches!(action, Action::Overwrite(_));
        self.clients[nth].running = Some(Running {
            generation: if is_by_place { self.generation } else { handle.generation },
            task: tokio::spawn(action.clone().run(handle)),
            action,
            waiting: VecDeque::new(),
            commits: 0,
            is_unsynced: false,
        });
        self.advance(nth).await
    }

    /// Lets the client run until it waits for the store, or has finished.
    async fn advance(&mut self, nth: usize) -> Checked {
        let Client { requests, running: Some(running), .. } = &mut self.clients[nth] else {
            return Ok(());
        };
        running.waiting.extend(std::iter::from_fn(|| requests.try_recv().ok()));
        running.waiting.retain(|request| !request.turn.is_closed());
        if running.waiting.is_empty() {
            tokio::select! {
                biased;
                outcome = &mut running.task => return self.finish(nth, outcome.unwrap()).await,
                Some(request) = requests.recv() => running.waiting.push_back(request),
            }
        }
        Ok(())
    }

    async fn take_turn(&mut self, nth: usize) -> Checked {
        let running = self.clients[nth].running.as_mut().unwrap();
        let request = running.waiting.pop_front().unwrap();
        let mut fault = None;
        if self.rng.random_bool(self.fault_rate) {
            if self.rng.random_bool(0.2) {
                return self.kill(nth).await;
            }
            let kinds = [Fault::Refused, Fault::ReplyLost, Fault::Unsynced];
            fault =
                Some(kinds[self.rng.random_range(0..if request.verb == "put" { 3 } else { 2 })]);
            self.count("fault");
        }
        request.turn.send(fault).ok();
        let took_effect = request.done.await.unwrap_or(false);
        self.log.push(format!("  {nth} {} {} {took_effect} {fault:?}", request.verb, request.path));
        if request.verb == "put" && took_effect {
            self.note_put(nth, &request.path, fault).await?;
        }
        self.advance(nth).await
    }

    async fn kill(&mut self, nth: usize) -> Checked {
        let running = self.clients[nth].running.take().unwrap();
        running.task.abort();
        running.task.await.ok();
        self.log.push(format!("{nth} dies"));
        self.count("death");
        self.check().await
    }

    /// The model changes at the moment that the store takes the next version's manifest.
    async fn note_put(&mut self, nth: usize, path: &Path, fault: Option<Fault>) -> Checked {
        let Client { handle, running: Some(running), .. } = &mut self.clients[nth] else {
            return Ok(());
        };
        let name = path.filename().unwrap();
        if name.ends_with(".manifest")
            || matches!(&running.action, Action::Tag(tag) if name == format!("{tag}.tag"))
        {
            running.is_unsynced = fault == Some(Fault::Unsynced);
        }
        let Some(countdown) = name.strip_suffix(".manifest") else { return Ok(()) };
        let version = u64::MAX - countdown.parse::<u64>().unwrap();
        let bytes = self.objects.get(path).await.unwrap().bytes().await.unwrap();
        let body = str::from_utf8(&bytes).unwrap().lines().last().unwrap();
        let manifest: serde_json::Value = serde_json::from_str(body).unwrap();
        let parent = self.commits.get(manifest["parent_id"].as_str().unwrap_or_default());
        if parent.is_none_or(|(_, generation)| *generation != self.generation) {
            self.may_have_stray = true;
            return Ok(());
        }
        // A slow writer has taken the number of a version that was vacuumed.
        if version <= self.version {
            return Ok(());
        }
        running.commits += 1;
        let is_by_place = matches!(running.action, Action::Overwrite(_));
        let is_foreign = running.generation != self.generation && !is_by_place;
        let next = running.action.apply(&handle.contents, &self.latest).filter(|_| !is_foreign);
        let Some(next) = next else { return self.fail("a change landed that had to conflict", "") };
        self.version = version;
        self.latest = next.clone();
        self.commits
            .insert(manifest["commit_id"].as_str().unwrap().into(), (next, self.generation));
        Ok(())
    }

    async fn finish(&mut self, nth: usize, outcome: Outcome) -> Checked {
        let running = self.clients[nth].running.take().unwrap();
        let told = outcome.as_ref().map(|table| table.as_ref().map(Table::version));
        self.log.push(format!("{nth} ends with {told:?}"));
        self.count(if outcome.is_ok() { running.action.name() } else { "refusal" });
        if outcome.is_ok() && running.is_unsynced {
            return self.fail("what was not synced was acknowledged", "");
        }
        let is_commit = !matches!(running.action, Action::Open(_));
        let is_wrong = match &outcome {
            Ok(Some(_)) if is_commit => running.commits != 1,
            Err(error) if error.kind() == ErrorKind::Conflict => running.commits != 0,
            _ => running.commits > 1,
        };
        // Whatever it did went with the old table.
        let is_moot = running.commits == 1 && running.generation != self.generation;
        if is_wrong && !is_moot {
            let summary = if running.generation == self.generation {
                "a change did not land as often as its writer was told"
            } else {
                "a commit to a removed table was acknowledged"
            };
            return self.fail(summary, running.commits);
        }
        if let Ok(Some(table)) = outcome {
            let Some((contents, generation)) = self.commits.get(table.commit_id()).cloned() else {
                return self.fail("a version opened that was never committed", table.version());
            };
            self.clients[nth].handle = Handle { table, contents, generation };
        }
        self.check().await
    }

    /// The latest version, unless a stray manifest has made the table refuse to open.
    async fn open(&self) -> Checked<Option<Table>> {
        match Table::open(&self.direct).await {
            Ok(table) => Ok(Some(table)),
            Err(error) if self.may_have_stray && error.kind() == ErrorKind::Damaged => Ok(None),
            Err(error) => self.fail("the table does not open", error),
        }
    }

    async fn check(&self) -> Checked {
        let Some(latest) = self.open().await? else { return Ok(()) };
        match Contents::of(&latest).await {
            Ok(found) if found == self.latest => {}
            _ if self.may_have_stray => {
                return self.fail("a commit to a removed table harmed the new one", "");
            }
            Ok(found) => {
                let detail = format!("{found:?}, not {:?}", self.latest);
                let summary = if found.columns == self.latest.columns
                    && found.rows.len() == self.latest.rows.len()
                {
                    "a value is in the wrong column, or lost"
                } else {
                    "the latest version has the wrong rows"
                };
                return self.fail(summary, detail);
            }
            Err(error) => return self.fail("the latest version cannot be read", error),
        }
        for name in TAGS {
            let Ok(tagged) = Table::open_at(&self.direct, &At::Tag(name.into())).await else {
                continue;
            };
            let (expected, generation) = &self.commits[tagged.commit_id()];
            match Contents::of(&tagged).await {
                Ok(found) if found == *expected => {}
                // It was under way when the table was made again, and has yet to be taken back.
                _ if *generation != self.generation => {}
                found => return self.fail("a tagged version cannot be read", format!("{found:?}")),
            }
        }
        Ok(())
    }

    /// Reads go through a cache, which could hide that an index file has gone.
    async fn check_files(&self) -> Checked {
        let Some(latest) = self.open().await? else { return Ok(()) };
        match verify(&latest, &Progress::default()).await.unwrap().first() {
            Some((problem, _)) => self.fail("the table is damaged", problem),
            None => Ok(()),
        }
    }

    fn count(&mut self, event: &'static str) {
        *self.events.entry(event).or_default() += 1;
    }

    fn fail<T>(&self, summary: &str, detail: impl std::fmt::Display) -> Checked<T> {
        Err(Violation {
            summary: summary.into(),
            detail: format!("{}\n{detail}", self.log.join("\n")),
        })
    }
}
