//! A scratch Forerun or PostgreSQL server on loopback, with one connection.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures::SinkExt;
use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

const MEMORY: [&str; 4] = ["shared_buffers=6GB", "work_mem=256MB", "maintenance_work_mem=1GB", "max_wal_size=8GB"];
/// What an expert would set on a local SSD.
const POSTGRES_TUNING: [&str; 5] = [
    "io_method=io_uring",
    "effective_io_concurrency=64",
    "random_page_cost=1.1",
    "effective_cache_size=16GB",
    "jit=off",
];
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Server {
    pub address: String,
    client: Client,
    runtime: Runtime,
    _process: Process,
}

struct Process(Child);

impl Server {
    pub fn forerun(program: &Path, scratch: &Path, settings: &[String]) -> Result<Self> {
        let mut command = Command::new(program);
        command.env("POSTGRES_HOST_AUTH_METHOD", "trust");
        Self::start(command, &scratch.join("forerun"), &settings.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// With `direct`, it bypasses the kernel's cache as Forerun does, so that an evicted table is cold.
    pub fn postgres(programs: &Path, scratch: &Path, direct: bool) -> Result<Self> {
        let data = scratch.join("postgres");
        fs::create_dir(&data)?;
        // SAFETY: it has no preconditions.
        let is_root = unsafe { libc::geteuid() } == 0;
        if is_root {
            fs::set_permissions(scratch, Permissions::from_mode(0o755))?;
            std::os::unix::fs::chown(&data, Some(NOBODY), None)?;
        }
        let program = |name| {
            let mut command = Command::new(programs.join(name));
            if is_root {
                command.uid(NOBODY);
            }
            command.current_dir("/").stdout(Stdio::null());
            command
        };
        let options = ["--no-sync", "-Upostgres", "-Atrust", "--locale-provider=builtin", "--locale=C.UTF-8", "-D"];
        let status = program("initdb").args(options).arg(&data).status().context("cannot run initdb; see --pg-bin")?;
        ensure!(status.success(), "initdb failed");
        let direct = direct.then_some("debug_io_direct=data");
        Self::start(program("postgres"), &data, &POSTGRES_TUNING.into_iter().chain(direct).collect::<Vec<_>>())
    }

    fn start(mut command: Command, data: &Path, settings: &[&str]) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        command.arg("-D").arg(data).args(["-h", "127.0.0.1", "-k", "/tmp", "-p", &port.to_string()]);
        command.args(MEMORY.iter().chain(settings).flat_map(|setting| ["-c", setting]));
        let log = data.with_extension("log");
        let mut process = Process(command.stdout(Stdio::null()).stderr(File::create(&log)?).spawn()?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let address = format!("host=127.0.0.1 port={port} user=postgres");
        loop {
            if let Ok((client, connection)) = runtime.block_on(tokio_postgres::connect(&address, NoTls)) {
                runtime.spawn(connection);
                return Ok(Self { address, client, runtime, _process: process });
            }
            if process.0.try_wait()?.is_some() {
                bail!("the server did not start:\n{}", fs::read_to_string(log)?);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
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

    pub fn copy_in(&mut self, table: &str, csv: &Path) -> Result<()> {
        let (mut file, mut chunk) = (File::open(csv)?, vec![0; 1 << 18]);
        self.runtime.block_on(async {
            let mut sink = std::pin::pin!(self.client.copy_in(&format!("COPY {table} FROM STDIN (FORMAT csv)")).await?);
            while let count @ 1.. = file.read(&mut chunk)? {
                sink.send(bytes::Bytes::copy_from_slice(&chunk[..count])).await?;
            }
            sink.finish().await?;
            Ok(())
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            // SAFETY: the child has not been reaped, so the id is still its own.
            unsafe { libc::kill(self.0.id() as i32, libc::SIGINT) };
            let _ = self.0.wait();
        }
    }
}
