//! `uuid-ossp`: UUIDs of versions 1, 3, 4 and 5.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use md5::{Digest, Md5};
use sha1::Sha1;
use types::datetime::now;
use types::format::{uuid_from_bytes, uuid_to_bytes};
use types::named::*;

use crate::Registry;
use crate::random::{GREGORIAN_START_TICKS, uuids, with_version};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("uuid_nil", [], UUID).rows(|| uuid_from_bytes([0; 16]));
    for (name, number) in [("uuid_ns_dns", 0u128), ("uuid_ns_url", 1), ("uuid_ns_oid", 2), ("uuid_ns_x500", 4)] {
        let namespace = 0x6ba7_b810_9dad_11d1_80b4_00c0_4fd4_30c8 + (number << 96);
        registry.scalar(name, [], UUID).rows(move || uuid_from_bytes(namespace.to_be_bytes()));
    }
    for name in ["uuid_generate_v1", "uuid_generate_v1mc"] {
        registry.scalar(name, [], UUID).volatile().strict_batch(|call| uuids(call.len, 1, stamp));
    }
    registry.scalar("uuid_generate_v4", [], UUID).volatile().strict_batch(|call| uuids(call.len, 4, |_| {}));
    registry
        .scalar("uuid_generate_v3", [UUID, TEXT], UUID)
        .rows(|space: i128, name: &[u8]| hashed::<Md5>(space, name, 3));
    registry
        .scalar("uuid_generate_v5", [UUID, TEXT], UUID)
        .rows(|space: i128, name: &[u8]| hashed::<Sha1>(space, name, 5));
}

fn hashed<D: Digest>(namespace: i128, name: &[u8], version: u8) -> i128 {
    let digest = D::new().chain_update(uuid_to_bytes(namespace)).chain_update(name).finalize();
    with_version(std::array::from_fn(|place| digest[place]), version)
}

/// The node stays random, and is marked as no real address, so that a UUID does not reveal the machine.
fn stamp(bytes: &mut [u8; 16]) {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_max((now() * 10 - GREGORIAN_START_TICKS) as u64, Relaxed);
    let ticks = NEXT.fetch_add(1, Relaxed);
    bytes[..8].copy_from_slice(&(ticks << 32 | ticks >> 16 & 0xffff_0000 | ticks >> 48).to_be_bytes());
    bytes[10] |= 3;
}
