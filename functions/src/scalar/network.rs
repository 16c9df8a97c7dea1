//! The operators and functions of network and hardware addresses.

use types::named::*;
use types::scalar::{Inet, Mac, Mac8, Scalar};
use types::{Error, Result, Type, bail, error};

use crate::CastContext::{Assignment, Implicit};
use crate::Registry;
use crate::index::{Datum, IndexMethod, Keys, Search, intervals};

const TWO: [Type; 2] = [INET, INET];

pub(super) fn register(registry: &mut Registry) {
    registry.relabel(CIDR, INET, Implicit);
    registry.conversion(INET, CIDR, Assignment).infallible().rows(Inet::network);
    for source in [INET, CIDR] {
        for target in [TEXT, VARCHAR, BPCHAR] {
            registry.conversion(source, target, Assignment).infallible().rows(|it: Inet| it.to_text(CIDR));
        }
    }
    type Test = fn(Inet, Inet) -> bool;
    for (symbol, name, test) in [
        ("<<", "network_sub", (|a, b| b.contains(a) && a.mask_len != b.mask_len) as Test),
        ("<<=", "network_subeq", |a, b| b.contains(a)),
        (">>", "network_sup", |a, b| a.contains(b) && a.mask_len != b.mask_len),
        (">>=", "network_supeq", Inet::contains),
        ("&&", "network_overlap", |a, b| a.contains(b) || b.contains(a)),
    ] {
        registry.operator(symbol, name, TWO, BOOL).infallible().rows(test);
    }
    arithmetic(registry);
    parts(registry);
    hardware(registry);
    for method in [IndexMethod::Gist, IndexMethod::SpGist] {
        let class = registry.operator_class(method, "inet_ops", INET, keys);
        class.is_default = method == IndexMethod::SpGist;
        for symbol in ["<<", "<<=", ">>", ">>=", "&&", "="] {
            class.operator(symbol, overlapping).commuted(symbol, overlapping);
        }
    }
}

/// The first and last address, or for IPv6 their first halves.
fn extent(value: Datum<'_>) -> (u64, u64) {
    let it = Inet::at(value.vector, value.row).network();
    let place = |address: u128| (address >> it.width.saturating_sub(64)) as u64;
    (place(it.address), place(it.address | it.host_mask()))
}

fn keys(value: Datum<'_>, keys: &mut dyn Keys) -> Result<()> {
    let (low, high) = extent(value);
    keys.add(&intervals::key(low, high));
    Ok(())
}

fn overlapping(value: Datum<'_>) -> Result<Search> {
    let (low, high) = extent(value);
    Ok(intervals::overlapping(low, high))
}

fn same_width(a: Inet, b: Inet, verb: &str) -> Result<()> {
    if a.width != b.width {
        bail!(INVALID_PARAMETER_VALUE, "cannot {verb} inet values of different sizes");
    }
    Ok(())
}

fn out_of_range() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "result is out of range")
}

fn arithmetic(registry: &mut Registry) {
    registry.operator("~", "inetnot", [INET], INET).rows(|it: Inet| Inet { address: it.address ^ it.all_bits(), ..it });
    for (symbol, name, verb) in [("&", "inetand", "AND"), ("|", "inetor", "OR")] {
        registry.operator(symbol, name, TWO, INET).rows(move |a: Inet, b: Inet| {
            let address = if symbol == "&" { a.address & b.address } else { a.address | b.address };
            same_width(a, b, verb).map(|()| Inet { address, mask_len: a.mask_len.max(b.mask_len), ..a })
        });
    }
    let plus = |it: Inet, offset: i128| {
        let address = it.address.checked_add_signed(offset).filter(|&address| address <= it.all_bits());
        address.map(|address| Inet { address, ..it }).ok_or_else(out_of_range)
    };
    registry.operator("+", "inetpl", [INET, INT8], INET).rows(move |it: Inet, by: i64| plus(it, by.into()));
    registry.operator("+", "int8pl_inet", [INT8, INET], INET).rows(move |by: i64, it: Inet| plus(it, by.into()));
    registry.operator("-", "inetmi_int8", [INET, INT8], INET).rows(move |it: Inet, by: i64| plus(it, -i128::from(by)));
    registry.operator("-", "inetmi", TWO, INT8).rows(|a: Inet, b: Inet| {
        same_width(a, b, "subtract")?;
        i64::try_from(a.address.wrapping_sub(b.address) as i128).map_err(|_| out_of_range())
    });
}

fn parts(registry: &mut Registry) {
    let whole = |it: Inet, address: u128| Inet { address, mask_len: it.width, ..it };
    registry.scalar("host", [INET], TEXT).rows(Inet::host);
    registry.scalar("abbrev", [INET], TEXT).rows(|it: Inet| it.to_text(INET));
    registry.scalar("abbrev", [CIDR], TEXT).rows(abbreviated);
    registry.scalar("family", [INET], INT4).rows(|it: Inet| if it.width == 32 { 4i32 } else { 6 });
    registry.scalar("masklen", [INET], INT4).rows(|it: Inet| i32::from(it.mask_len));
    registry.scalar("network", [INET], CIDR).rows(Inet::network);
    registry.scalar("broadcast", [INET], INET).rows(|it: Inet| Inet { address: it.address | it.host_mask(), ..it });
    registry.scalar("hostmask", [INET], INET).rows(move |it: Inet| whole(it, it.host_mask()));
    registry.scalar("netmask", [INET], INET).rows(move |it: Inet| whole(it, it.host_mask() ^ it.all_bits()));
    for ty in [INET, CIDR] {
        registry.scalar("set_masklen", [ty, INT4], ty).rows(move |it: Inet, len: i32| {
            let mask_len =
                if len == -1 { Some(it.width) } else { u8::try_from(len).ok().filter(|&len| len <= it.width) };
            let Some(mask_len) = mask_len else { bail!(INVALID_PARAMETER_VALUE, "invalid mask length: {len}") };
            Ok(if ty == CIDR { Inet { mask_len, ..it }.network() } else { Inet { mask_len, ..it } })
        });
    }
    registry.scalar("inet_same_family", TWO, BOOL).rows(|a: Inet, b: Inet| a.width == b.width);
    registry.scalar("inet_merge", TWO, CIDR).rows(|a: Inet, b: Inet| {
        if a.width != b.width {
            bail!(INVALID_PARAMETER_VALUE, "cannot merge addresses from different families");
        }
        let common = (a.address ^ b.address).leading_zeros() as u8 - (128 - a.width);
        Ok(Inet { mask_len: common.min(a.mask_len).min(b.mask_len), ..a }.network())
    });
}

/// Without the groups that lie wholly past the mask.
fn abbreviated(it: Inet) -> String {
    let len = usize::from(it.mask_len);
    if it.width == 32 {
        return format!("{}/{len}", Vec::from_iter(it.host().split('.').take(len.div_ceil(8).max(1))).join("."));
    }
    let groups = &std::net::Ipv6Addr::from(it.address).segments()[..len.div_ceil(16).max(2)];
    if groups.contains(&0) {
        return it.to_text(CIDR);
    }
    format!("{}/{len}", Vec::from_iter(groups.iter().map(|group| format!("{group:x}"))).join(":"))
}

macro_rules! bitwise {
    ($registry:ident, $name:literal, $ty:ident, $mac:ident, $bits:expr) => {
        $registry
            .operator("~", concat!($name, "_not"), [$ty], $ty)
            .rows(|it: $mac| $mac(it.0 ^ u64::MAX >> (64 - $bits)));
        $registry.operator("&", concat!($name, "_and"), [$ty, $ty], $ty).rows(|a: $mac, b: $mac| $mac(a.0 & b.0));
        $registry.operator("|", concat!($name, "_or"), [$ty, $ty], $ty).rows(|a: $mac, b: $mac| $mac(a.0 | b.0));
        $registry.scalar("trunc", [$ty], $ty).rows(|it: $mac| $mac(it.0 & u64::MAX << ($bits - 24)));
    };
}

fn hardware(registry: &mut Registry) {
    bitwise!(registry, "macaddr", MACADDR, Mac, 48);
    bitwise!(registry, "macaddr8", MACADDR8, Mac8, 64);
    registry.scalar("macaddr8_set7bit", [MACADDR8], MACADDR8).rows(|it: Mac8| Mac8(it.0 | 2 << 56));
    registry.conversion(MACADDR, MACADDR8, Implicit).infallible().rows(|it: Mac| Mac8::from(it));
    registry.conversion(MACADDR8, MACADDR, Implicit).rows(|it: Mac8| {
        Some(Mac(it.0 >> 40 << 24 | it.0 & 0xff_ffff)).filter(|&short| Mac8::from(short) == it).ok_or_else(|| {
            error!(NUMERIC_VALUE_OUT_OF_RANGE, "macaddr8 data out of range to convert to macaddr").hint(
                "Only addresses that have FF and FE as values in the 4th and 5th bytes from the left, for example \
                 xx:xx:xx:ff:fe:xx:xx:xx, are eligible to be converted from macaddr8 to macaddr.",
            )
        })
    });
}
