//! A server that takes PostgreSQL's options, on a free loopback port: PostgreSQL itself, or Forerun beside it.

use std::fs::{self, File, Permissions};
use std::io::{Error, Result};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::Client;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Process {
    child: Child,
    pub port: u16,
}

fn is_root() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// Makes the user that PostgreSQL runs as the file's owner.
pub fn give_to_postgres(path: &Path) -> Result<()> {
    if is_root() { std::os::unix::fs::chown(path, Some(NOBODY), None) } else { Ok(()) }
}

impl Process {
    /// Makes a cluster in `scratch`. `programs` is empty if they are on PATH.
    pub fn postgres(programs: &Path, scratch: &Path, settings: &[&str]) -> Result<Self> {
        let data = scratch.join("postgres");
        fs::create_dir(&data)?;
        if is_root() {
            fs::set_permissions(scratch, Permissions::from_mode(0o755))?;
        }
        give_to_postgres(&data)?;
        let program = |name| {
            let mut command = Command::new(programs.join(name));
            if is_root() {
                command.uid(NOBODY);
            }
            command.current_dir("/").stdout(Stdio::null());
            command
        };
        let options = ["--no-sync", "-Upostgres", "-Atrust", "--locale-provider=builtin", "--locale=C.UTF-8", "-D"];
        match program("initdb").args(options).arg(&data).status() {
            Ok(status) if status.success() => Self::start(program("postgres"), &data, settings),
            Ok(_) => Err(Error::other("initdb failed")),
            Err(error) => Err(Error::other(format!("cannot run initdb; see --pg-bin: {error}"))),
        }
    }

    /// Returns once the server lets clients in.
    pub fn start(mut command: Command, data: &Path, settings: &[&str]) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        command.arg("-D").arg(data).args(["-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        let log = data.with_extension("log");
        let mut process = Self { child: command.stdout(Stdio::null()).stderr(File::create(&log)?).spawn()?, port };
        match process.await_connection() {
            Ok(_) => Ok(process),
            Err(_) => Err(Error::other(format!("the server did not start:\n{}", fs::read_to_string(log)?))),
        }
    }

    /// Waits for a server that is starting or recovering.
    pub fn await_connection(&mut self) -> Result<Client> {
        loop {
            match self.connect() {
                Err(_) if self.child.try_wait()?.is_none() => std::thread::sleep(Duration::from_millis(20)),
                outcome => return outcome,
            }
        }
    }

    pub fn connect(&self) -> Result<Client> {
        let socket = TcpStream::connect(("127.0.0.1", self.port))?;
        socket.set_nodelay(true)?;
        Client::log_in(Box::new(socket), &[]).map_err(|failure| Error::other(failure.message))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // SAFETY: the child has not been reaped, so the id is still its own.
            unsafe { libc::kill(self.child.id() as i32, libc::SIGINT) };
            let _ = self.child.wait();
        }
    }
}
