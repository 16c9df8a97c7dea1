//! A server process on a scratch directory and a free loopback port.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::Client;

pub const PASSWORD: &str = "correct horse";

/// How a server is started. It trusts every client unless told otherwise.
pub struct Launch {
    binary: PathBuf,
    root: TempDir,
    settings: Vec<String>,
    flags: Vec<String>,
    variables: Vec<(String, String)>,
    is_confined: bool,
}

pub struct Server {
    launch: Launch,
    process: Child,
    pub port: u16,
}

impl Launch {
    /// `scratch` should be on a real disk, where direct I/O works.
    pub fn new(binary: &str, scratch: &str) -> Self {
        let variables = vec![("POSTGRES_HOST_AUTH_METHOD".into(), "trust".into())];
        let root = TempDir::new_in(scratch).unwrap();
        Self {
            binary: binary.into(),
            root,
            settings: vec!["worker_threads=2".into()],
            flags: Vec::new(),
            variables,
            is_confined: false,
        }
    }

    pub fn set(mut self, setting: &str) -> Self {
        self.settings.push(setting.into());
        self
    }

    /// Replaces the environment variables.
    pub fn variables(mut self, variables: &[(&str, &str)]) -> Self {
        self.variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        self
    }

    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// As in a container: not as root, and with io_uring refused.
    pub fn confined(mut self) -> Self {
        // The build's directory may be closed to other users.
        self.root = TempDir::new().unwrap();
        fs::set_permissions(self.root.path(), fs::Permissions::from_mode(0o777)).unwrap();
        let copy = self.root.path().join("forerun");
        // Another process copies, so that no child of this one inherits the file while it is open for writing.
        assert!(Command::new("install").args([&self.binary, &copy]).status().unwrap().success());
        Self { binary: copy, is_confined: true, ..self }
    }

    /// Runs the program under another name, as the image's links do.
    pub fn named(self, name: &str) -> Self {
        let link = self.root.path().join(name);
        std::os::unix::fs::symlink(&self.binary, &link).unwrap();
        Self { binary: link, ..self }
    }

    /// Runs a command such as `backup` on the data directory, and returns all that it printed.
    pub fn tool(&self, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(&self.binary).env("PGDATA", self.data()).args(arguments).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() { Ok(said) } else { Err(said) }
    }

    /// Puts a file in the data directory.
    pub fn file(self, name: &str, contents: &str) -> Self {
        fs::create_dir_all(self.data()).unwrap();
        fs::write(self.data().join(name), contents).unwrap();
        self
    }

    pub fn start(self) -> Server {
        let (process, port) = self.spawn().unwrap_or_else(|log| panic!("the server did not start:\n{log}"));
        Server { launch: self, process, port }
    }

    /// What a server that refuses to start says.
    pub fn refusal(&self) -> String {
        self.spawn().map(|(mut process, _)| process.kill()).expect_err("the server started")
    }

    pub fn data(&self) -> PathBuf {
        self.root.path().join("data")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.root.path().join("log")).unwrap_or_default()
    }

    fn spawn(&self) -> Result<(Child, u16), String> {
        let mut command = Command::new(&self.binary);
        command.arg("-D").arg(self.data()).args(["-p", "0", "-h", "127.0.0.1", "-k"]).arg(std::env::temp_dir());
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        command.env_remove("POSTGRES_PASSWORD").env_remove("POSTGRES_HOST_AUTH_METHOD").envs(self.variables.clone());
        command.args(&self.flags);
        if self.is_confined {
            confine(&mut command);
        }
        // SAFETY: `prctl` is a plain system call. It ends the server with the test's thread, however that ends.
        unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
        let mut process = command.stderr(File::create(self.root.path().join("log")).unwrap()).spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(120);
        while Instant::now() < deadline && process.try_wait().unwrap().is_none() {
            let log = self.log();
            if let Some((port, _)) = log.split_once(" -p ").and_then(|(_, rest)| rest.split_once(" -U")) {
                return Ok((process, port.parse().unwrap()));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        _ = process.kill();
        _ = process.wait();
        Err(self.log())
    }
}

/// Answers `io_uring_setup` as Docker's default seccomp profile does.
fn confine(command: &mut Command) {
    const NOBODY: u32 = 65534;
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_io_uring_setup as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    // SAFETY: these are plain system calls, and the program outlives the one that reads it.
    unsafe {
        if libc::geteuid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            match libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        });
    }
}

impl Server {
    pub fn connect(&self) -> Client {
        self.connect_with(&[]).unwrap()
    }

    /// The parameters add to or replace the usual user and database.
    pub fn connect_with(&self, parameters: &[(&str, &str)]) -> Result<Client, crate::Failure> {
        Client::log_in(Box::new(self.socket()), parameters)
    }

    pub fn socket(&self) -> std::net::TcpStream {
        let socket = std::net::TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        socket.set_write_timeout(Some(Duration::from_secs(120))).unwrap();
        socket
    }

    pub fn socket_file(&self) -> PathBuf {
        std::env::temp_dir().join(format!(".s.PGSQL.{}", self.port))
    }

    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.launch.data().join(name)
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub fn send_signal(&mut self, signal: i32) {
        if self.process.try_wait().unwrap().is_none() {
            // SAFETY: the child has not been reaped, so the pid is still its own.
            unsafe { libc::kill(self.process.id() as i32, signal) };
        }
    }

    /// Signals the process and waits for its end.
    pub fn signal(&mut self, signal: i32) -> ExitStatus {
        self.send_signal(signal);
        let status = self.process.wait().unwrap();
        if !status.success() {
            _ = fs::remove_file(self.socket_file());
        }
        status
    }

    /// Starts a stopped server again, with these settings added.
    pub fn resume(&mut self, settings: &[&str]) {
        self.launch.settings.extend(settings.iter().map(|&setting| setting.into()));
        (self.process, self.port) = self.launch.spawn().unwrap_or_else(|log| panic!("no restart:\n{log}"));
    }

    pub fn restart(&mut self, settings: &[&str]) {
        assert!(self.signal(libc::SIGINT).success(), "{}", self.launch.log());
        self.resume(settings);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        if std::thread::panicking() {
            let log = self.launch.log();
            eprintln!(
                "the end of the server's log:\n{}",
                &log[log.ceil_char_boundary(log.len().saturating_sub(3000))..]
            );
        }
    }
}
