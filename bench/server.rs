//! A scratch Forerun or PostgreSQL server on loopback, with one connection.

use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::{SinkExt, TryStreamExt};
use harness::Process;
use tokio::runtime::Runtime;
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage, Statement};

use crate::certificate::Certificate;

const MEMORY: [&str; 4] = ["shared_buffers=6GB", "work_mem=256MB", "maintenance_work_mem=1GB", "max_wal_size=8GB"];
/// What an expert would set on a local SSD.
const POSTGRES_TUNING: [&str; 5] = [
    "io_method=io_uring",
    "effective_io_concurrency=64",
    "random_page_cost=1.1",
    "effective_cache_size=16GB",
    "jit=off",
];

pub struct Server {
    pub address: String,
    client: Client,
    runtime: Runtime,
    process: Process,
}

impl Server {
    pub fn forerun(program: &Path, scratch: &Path, settings: &[String]) -> Result<Self> {
        let mut command = Command::new(program);
        command.env("POSTGRES_HOST_AUTH_METHOD", "trust");
        let settings: Vec<_> = MEMORY.into_iter().chain(settings.iter().map(String::as_str)).collect();
        Self::connect(Process::start(command, &scratch.join("forerun"), &settings)?)
    }

    /// With `direct`, it bypasses the kernel's cache as Forerun does, so that an evicted table is cold.
    pub fn postgres(programs: &Path, scratch: &Path, direct: bool, settings: &[String]) -> Result<Self> {
        let direct = direct.then_some("debug_io_direct=data");
        let given = settings.iter().map(String::as_str);
        let settings: Vec<_> = MEMORY.into_iter().chain(POSTGRES_TUNING).chain(direct).chain(given).collect();
        Self::connect(Process::postgres(programs, scratch, &settings)?)
    }

    fn connect(process: Process) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let address = format!("host=127.0.0.1 port={} user=postgres", process.port);
        let (client, connection) = runtime.block_on(tokio_postgres::connect(&address, NoTls))?;
        runtime.spawn(connection);
        Ok(Self { address, client, runtime, process })
    }

    pub fn reconnect_with_tls(&mut self, certificate: &Certificate) -> Result<()> {
        let (client, connection) = self.runtime.block_on(async {
            let socket = tokio::net::TcpStream::connect(("127.0.0.1", self.process.port)).await?;
            socket.set_nodelay(true)?;
            let stream = certificate.connector.connect("localhost".try_into()?, socket).await?;
            // The stream is encrypted already, so the driver has nothing to negotiate.
            anyhow::Ok(self.address.parse::<Config>()?.connect_raw(stream, NoTls).await?)
        })?;
        self.runtime.spawn(connection);
        self.client = client;
        Ok(())
    }

    pub fn query(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        let messages = self.runtime.block_on(self.client.simple_query(sql)).with_context(|| sql.to_owned())?;
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|at| row.get(at).map(str::to_owned)).collect()),
            _ => None,
        };
        Ok(messages.into_iter().filter_map(row).collect())
    }

    pub fn time(&mut self, sql: &str) -> Result<Duration> {
        let start = Instant::now();
        self.runtime.block_on(self.client.simple_query(sql))?;
        Ok(start.elapsed())
    }

    pub fn prepare(&mut self, sql: &str) -> Result<Statement> {
        Ok(self.runtime.block_on(self.client.prepare(sql))?)
    }

    pub fn fetch(&mut self, statement: &Statement) -> Result<()> {
        Ok(self.runtime.block_on(self.client.query(statement, &[])).map(drop)?)
    }

    pub fn copy_out(&mut self, sql: &str) -> Result<Vec<u8>> {
        let append = |mut all: Vec<u8>, more: Bytes| {
            all.extend_from_slice(&more);
            std::future::ready(Ok(all))
        };
        self.runtime.block_on(async { Ok(self.client.copy_out(sql).await?.try_fold(Vec::new(), append).await?) })
    }

    pub fn copy_in(&mut self, sql: &str, mut input: impl Read) -> Result<()> {
        let mut chunk = vec![0; 1 << 18];
        self.runtime.block_on(async {
            let mut sink = std::pin::pin!(self.client.copy_in(sql).await?);
            while let count @ 1.. = input.read(&mut chunk)? {
                sink.send(Bytes::copy_from_slice(&chunk[..count])).await?;
            }
            sink.finish().await?;
            Ok(())
        })
    }
}
