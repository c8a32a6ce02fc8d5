//! A way to PostgreSQL or Redis that can be cut.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use url::Url;

#[derive(Default)]
pub struct Proxy {
    pub url: String,
    cut: Notify,
    hush: Notify,
    hushes_a_commit: AtomicBool,
    is_closed: AtomicBool,
    loses_answers: AtomicBool,
    lost_answers: AtomicUsize,
    turned_away: AtomicUsize,
}

impl Proxy {
    pub async fn start(database_url: &str) -> Arc<Self> {
        let mut url = Url::parse(database_url).unwrap();
        let server = url.socket_addrs(|| Some(5432)).unwrap()[0];
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let proxy = Arc::new(Self { url: url.into(), ..Self::default() });
        let serving = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let proxy = serving.clone();
                tokio::spawn(async move {
                    proxy.carry(client, TcpStream::connect(server).await?).await
                });
            }
        });
        proxy
    }

    /// Drops every connection, and takes no new one until it is opened.
    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
        self.cut.notify_waiters();
    }

    pub fn open(&self) {
        self.is_closed.store(false, Relaxed);
    }

    /// The connections that are open stay so, and carry nothing more. New ones work.
    pub fn hush(&self) {
        self.hush.notify_waiters();
    }

    /// The same, as the next commit is sent.
    pub fn hush_at_commit(&self) {
        self.hushes_a_commit.store(true, Relaxed);
    }

    /// Lets commits through, and drops the connection before the answer.
    pub fn lose_answers(&self, loses: bool) {
        self.loses_answers.store(loses, Relaxed);
    }

    pub fn lost_answers(&self) -> usize {
        self.lost_answers.load(Relaxed)
    }

    pub fn turned_away(&self) -> usize {
        self.turned_away.load(Relaxed)
    }

    async fn carry(&self, mut client: TcpStream, mut server: TcpStream) -> std::io::Result<()> {
        let mut cut = std::pin::pin!(self.cut.notified());
        let mut hush = std::pin::pin!(self.hush.notified());
        if self.is_closed.load(Relaxed) {
            self.turned_away.fetch_add(1, Relaxed);
            return Ok(());
        }
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (mut asked, mut answered) = (vec![0; 1 << 16], vec![0; 1 << 16]);
        // The start of a step is repeated until it is answered, so that answer is never lost.
        let (mut starts_a_step, mut is_doomed) = (false, false);
        loop {
            tokio::select! {
                () = &mut cut => return Ok(()),
                () = &mut hush => break,
                read = client.read(&mut asked) => {
                    let request @ [_, ..] = &asked[..read?] else { return Ok(()) };
                    let text = String::from_utf8_lossy(request);
                    // As PgBouncer does.
                    if text.contains("\0options\0") || text.contains("\0extra_float_digits\0") {
                        return Ok(());
                    }
                    if text.contains("COMMIT") && self.hushes_a_commit.swap(false, Relaxed) {
                        self.hush();
                        break;
                    }
                    starts_a_step = text.contains("step_started") || (starts_a_step && !text.contains("BEGIN"));
                    is_doomed = text.contains("COMMIT") && !starts_a_step && self.loses_answers.load(Relaxed);
                    server.write_all(request).await?;
                }
                read = server.read(&mut answered) => {
                    let answer @ [_, ..] = &answered[..read?] else { return Ok(()) };
                    if is_doomed {
                        self.lost_answers.fetch_add(1, Relaxed);
                        return Ok(());
                    }
                    client.write_all(answer).await?;
                }
            }
        }
        drop(server);
        tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
    }
}
