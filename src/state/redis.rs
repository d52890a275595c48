//! What replicas share, in Redis or Valkey: conversations, histories, sessions, and the key for receipts.
//!
//! Each method is one round trip, and gives `None` at once while there is no connection. Values are
//! opaque here.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, Cmd, FromRedisValue, IntoConnectionInfo, RedisError};
use url::Url;

/// With the version of all the formats.
const PREFIX: &str = "briefgate:1";
const PATIENCE: Duration = Duration::from_secs(1);
const CHECK_EVERY: Duration = Duration::from_millis(500);
/// How long a lock outlives a replica that dies with it.
pub(super) const LEASE: Duration = Duration::from_secs(2);

/// What a replica knows goes back in with each reading, so a Redis that restarts empty loses neither
/// the key nor a session in use. An empty session is one that has ended.
/// It also pools the times up to which histories are incomplete. A Redis that no longer has the key
/// has lost them all.
const READ: &str = "
    local lost = redis.call('GET', KEYS[3]) or '0'
    local ours = redis.call('GET', KEYS[2]) == ARGV[2] and ARGV[3] or ARGV[4]
    if tonumber(ours) > tonumber(lost) then
        lost = ours
        redis.call('SET', KEYS[3], lost)
    end
    redis.call('SET', KEYS[2], ARGV[2], 'NX')
    local has_ended = KEYS[4] and redis.call('GET', KEYS[4]) == ''
    if KEYS[4] and not has_ended and redis.call('PEXPIRE', KEYS[4], ARGV[6]) == 0 then
        redis.call('SET', KEYS[4], ARGV[5], 'PX', ARGV[6])
    end
    redis.call('PEXPIRE', KEYS[1], ARGV[1])
    return {redis.call('GET', KEYS[1]) or '', redis.call('GET', KEYS[2]), has_ended and 1 or 0, lost}";
const LOCK: &str = "
    local stored = redis.call('GET', KEYS[1]) or ''
    local is_ours = stored == ARGV[1] and redis.call('SET', KEYS[2], ARGV[2], 'NX', 'PX', ARGV[3])
    return {is_ours and 1 or 0, is_ours and '' or stored}";
const UNLOCK: &str = "
    local holder = redis.call('GET', KEYS[2])
    if holder == ARGV[2] then redis.call('DEL', KEYS[2]) elseif holder then return 0 end
    if ARGV[3] ~= '' and (redis.call('GET', KEYS[1]) or '') == ARGV[1] then
        redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[4])
    end
    return 0";
const REPLACE: &str = "
    local stored = redis.call('GET', KEYS[1]) or ''
    if stored ~= ARGV[1] then return {0, stored} end
    redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
    return {1, ''}";

pub(crate) struct Redis {
    client: Client,
    /// How long a conversation is kept after its last call.
    idle: Duration,
    connection: Mutex<Option<MultiplexedConnection>>,
    /// Why there is no connection, once the log has been told.
    failure: Mutex<Option<String>>,
    /// Ours, until Redis has told us of an earlier one.
    key: Mutex<[u8; 16]>,
    has_had_the_key: AtomicBool,
    /// Up to then, in microseconds since 1970, some replica's changes may be missing from histories.
    lost_until: AtomicU64,
}

/// A legacy session: all that another replica needs to serve it.
pub(crate) struct Session {
    pub(crate) id: u128,
    /// The params of its `initialize`.
    pub(crate) params: Vec<u8>,
    pub(crate) idle: Duration,
}

/// The right to replace a conversation. Dropping it writes `next`, unless that is empty.
pub(super) struct Lock {
    /// `None` if someone else has turned out to have the lock.
    redis: Option<Arc<Redis>>,
    id: u128,
    holder: u64,
    stored: Vec<u8>,
    pub(super) next: Vec<u8>,
}

impl Redis {
    pub(crate) fn new(url: &Url, idle: Duration) -> Result<Arc<Self>, String> {
        let mut key = [0; 16];
        getrandom::fill(&mut key).map_err(|error| error.to_string())?;
        // All calls share one connection, so a command must not wait for an earlier one's answer.
        let promptly = TcpSettings::default().set_nodelay(true);
        let address = url.as_str().into_connection_info().map(|it| it.set_tcp_settings(promptly));
        let client = address.and_then(Client::open).map_err(|error| error.to_string())?;
        let (connection, failure, has_had_the_key, lost_until) = Default::default();
        let key = Mutex::new(key);
        Ok(Arc::new(Self { client, idle, connection, failure, key, has_had_the_key, lost_until }))
    }

    pub(crate) fn is_up(&self) -> bool {
        self.connection.lock().is_some()
    }

    pub(super) fn key(&self) -> [u8; 16] {
        *self.key.lock()
    }

    pub(super) fn lost_until(&self) -> Duration {
        Duration::from_micros(self.lost_until.load(SeqCst))
    }

    /// The other replicas learn of it with our next reading.
    pub(super) fn note_loss(&self, until: Duration) {
        self.lost_until.fetch_max(until.as_micros() as u64, SeqCst);
    }

    /// Connects if there is no connection, and tries the one that there is.
    pub(crate) async fn check(&self) {
        if !self.is_up() {
            let settings = AsyncConnectionConfig::new()
                .set_connection_timeout(Some(2 * PATIENCE))
                .set_response_timeout(Some(PATIENCE));
            match self.client.get_multiplexed_async_connection_with_config(&settings).await {
                Ok(connection) => *self.connection.lock() = Some(connection),
                Err(error) => return self.fail(&error),
            }
        }
        if self.read(0, None).await.is_some() && self.failure.lock().take().is_some() {
            tracing::info!("Redis is back");
        }
    }

    /// Never returns. No call ever waits for a connection to be made.
    pub(crate) async fn maintain(&self) {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            self.check().await;
        }
    }

    /// A conversation, empty if there is none, and whether its session has ended. Both count as active.
    pub(super) async fn read(
        &self,
        id: u128,
        session: Option<&Session>,
    ) -> Option<(Vec<u8>, bool)> {
        let mut keys =
            vec![name("conversation", id), format!("{PREFIX}:key"), format!("{PREFIX}:lost")];
        keys.extend(session.map(|session| name("session", session.id)));
        let mut command = script(READ, &keys);
        let lost = self.lost_until.load(SeqCst);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let lost_without_key = if self.has_had_the_key.load(SeqCst) { now } else { lost };
        command.arg(millis(self.idle)).arg(&self.key()[..]).arg(lost).arg(lost_without_key);
        if let Some(session) = session {
            command.arg(&session.params).arg(millis(session.idle));
        }
        let (stored, key, has_ended, lost): (Vec<u8>, Vec<u8>, bool, u64) =
            self.ask(&command).await?;
        self.lost_until.fetch_max(lost, SeqCst);
        if let Ok(key) = key.try_into() {
            *self.key.lock() = key;
            self.has_had_the_key.store(true, SeqCst);
        }
        Some((stored, has_ended))
    }

    /// Locks a conversation, if it is still `stored` and is not locked. Otherwise gives what it is now.
    pub(super) async fn lock(
        self: &Arc<Self>,
        id: u128,
        stored: Vec<u8>,
    ) -> Option<Result<Lock, Vec<u8>>> {
        let holder = getrandom::u64().ok()?;
        let mut command = script(LOCK, &[name("conversation", id), name("lock", id)]);
        command.arg(&stored).arg(holder).arg(millis(LEASE));
        // Made first, so that a call which is cancelled meanwhile leaves no lock behind.
        let mut lock = Lock { redis: Some(Arc::clone(self)), id, holder, stored, next: Vec::new() };
        let (is_ours, stored): (bool, Vec<u8>) = self.ask(&command).await?;
        lock.redis.take_if(|_| !is_ours);
        Some(if is_ours { Ok(lock) } else { Err(stored) })
    }

    /// Replaces a history, if it is still `stored`. Otherwise gives what it is now.
    pub(super) async fn replace_history(
        &self,
        id: u128,
        stored: &[u8],
        next: &[u8],
        lifetime: Duration,
    ) -> Option<Result<(), Vec<u8>>> {
        let mut command = script(REPLACE, &[name("history", id)]);
        let (is_replaced, stored): (bool, _) =
            self.ask(command.arg(stored).arg(next).arg(millis(lifetime))).await?;
        Some(if is_replaced { Ok(()) } else { Err(stored) })
    }

    /// Stores a session or keeps it alive, and says whether it has ended.
    pub(crate) async fn keep_session(&self, session: &Session) -> Option<bool> {
        Some(self.read(0, Some(session)).await?.1)
    }

    /// Its params: empty if it has ended or never was.
    pub(crate) async fn session(&self, id: u128) -> Option<Vec<u8>> {
        let params: Option<Vec<u8>> = self.ask(redis::cmd("GET").arg(name("session", id))).await?;
        Some(params.unwrap_or_default())
    }

    /// The mark stays for as long as another replica may remember the session.
    pub(crate) async fn end_session(&self, session: &Session) -> Option<()> {
        let mut command = redis::cmd("SET");
        command.arg(name("session", session.id)).arg("").arg("PX").arg(millis(2 * session.idle));
        self.ask(&command).await
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let mut connection = self.connection.lock().clone()?;
        command.query_async(&mut connection).await.map_err(|error| self.fail(&error)).ok()
    }

    fn fail(&self, error: &RedisError) {
        *self.connection.lock() = None;
        if self.failure.lock().replace(error.to_string()).is_none() {
            tracing::warn!(
                "cannot use Redis: {error}; calls go on, rules may be sent again, and holds stay shut"
            );
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let Some((redis, runtime)) =
            self.redis.take().zip(tokio::runtime::Handle::try_current().ok())
        else {
            return;
        };
        let mut command = script(UNLOCK, &[name("conversation", self.id), name("lock", self.id)]);
        command.arg(&self.stored).arg(self.holder).arg(&self.next).arg(millis(redis.idle));
        runtime.spawn(async move { redis.ask::<()>(&command).await });
    }
}

fn name(kind: &str, id: u128) -> String {
    format!("{PREFIX}:{kind}:{id:032x}")
}

fn script(text: &str, keys: &[String]) -> Cmd {
    let mut command = redis::cmd("EVAL");
    command.arg(text).arg(keys.len()).arg(keys);
    command
}

fn millis(time: Duration) -> u64 {
    time.as_millis().max(1) as u64
}
