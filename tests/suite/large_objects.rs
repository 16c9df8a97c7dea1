//! Large objects, through the FunctionCall message as libpq uses it.

use fastrand::Rng;
use harness::Client;
use harness::message::frame;

use crate::launch;

/// Arguments and result are in binary form.
fn call(client: &mut Client, name: &str, arguments: &[&[u8]]) -> Vec<u8> {
    let oid: u32 = client.run(&format!("SELECT '{name}'::regproc::oid")).parse().unwrap();
    let mut body = [&oid.to_be_bytes()[..], &[0, 1, 0, 1, 0, arguments.len() as u8]].concat();
    arguments.iter().for_each(|bytes| body.extend([&(bytes.len() as u32).to_be_bytes(), *bytes].concat()));
    client.send(&frame(b'F', &[&body[..], &[0, 1]].concat())).unwrap();
    let replies = client.replies();
    assert_eq!(replies[0].kind, 'V', "{name}: {:?}", replies[0].field('M'));
    replies[0].body[4..].to_vec()
}

#[test]
fn a_large_object_behaves_as_a_file_and_survives_a_crash_and_a_copy() {
    let mut server = launch().start();
    server.connect().run("CREATE DATABASE original");
    let (mut client, mut random) = (server.connect_with(&[("database", "original")]).unwrap(), Rng::with_seed(1));
    let number = |value: usize| (value as u32).to_be_bytes();
    assert_eq!(call(&mut client, "lo_create", &[&number(7)]), number(7));
    client.run("BEGIN");
    let (open, mut model) = (call(&mut client, "lo_open", &[&number(7), &number(0x60000)]), Vec::new());
    for _ in 0..120 {
        let mut size = || if random.bool() { random.usize(..4) * 2048 } else { random.usize(..9000) };
        let (start, len) = (size(), size());
        assert_eq!(call(&mut client, "lo_lseek", &[&open, &number(start), &number(0)]), number(start));
        match random.u8(..5) {
            0 => {
                call(&mut client, "lo_truncate", &[&open, &number(len)]);
                model.resize(len, 0);
            }
            1 | 2 if len > 0 => {
                model.resize(model.len().max(start + len), 0);
                random.fill(&mut model[start..start + len]);
                assert_eq!(call(&mut client, "lowrite", &[&open, &model[start..start + len]]), number(len));
            }
            _ => {
                let expected = &model[start.min(model.len())..(start + len).min(model.len())];
                assert_eq!(call(&mut client, "loread", &[&open, &number(len)]), expected);
            }
        }
    }
    client.run("COMMIT");
    server.signal(libc::SIGKILL);
    server.resume(&[]);
    server.connect().run("CREATE DATABASE duplicate TEMPLATE original");
    server.connect().run("DROP DATABASE original");
    let expected: String = model.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(
        server.connect_with(&[("database", "duplicate")]).unwrap().run("SELECT encode(lo_get(7), 'hex')"),
        expected
    );
}
