//! Access control lists: who has granted what to whom.

use std::ops::{BitAnd, BitOr, Sub};

use serde::{Deserialize, Serialize};
use types::{Oid, Result, bail, error};

use crate::{Database, Link};

/// The grantee that stands for every role.
pub const PUBLIC: Oid = Oid::INVALID;

/// A set of privileges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Privileges(u16);

macro_rules! privileges {
    ($($bit:literal $constant:ident $letter:literal $name:literal),*) => {
        impl Privileges {
            $(pub const $constant: Self = Self(1 << $bit);)*

            /// Each with its letter in an `aclitem`, and its name.
            pub const EACH: &[(Self, char, &str)] = &[$((Self::$constant, $letter, $name)),*];
        }
    };
}

privileges!(
    0 INSERT 'a' "INSERT", 1 SELECT 'r' "SELECT", 2 UPDATE 'w' "UPDATE", 3 DELETE 'd' "DELETE",
    4 TRUNCATE 'D' "TRUNCATE", 5 REFERENCES 'x' "REFERENCES", 6 TRIGGER 't' "TRIGGER", 7 EXECUTE 'X' "EXECUTE",
    8 USAGE 'U' "USAGE", 9 CREATE 'C' "CREATE", 10 TEMPORARY 'T' "TEMPORARY", 11 CONNECT 'c' "CONNECT",
    12 SET 's' "SET", 13 ALTER_SYSTEM 'A' "ALTER SYSTEM", 14 MAINTAIN 'm' "MAINTAIN"
);

impl Privileges {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Self::EACH.len()) - 1);

    pub fn named(name: &str) -> Option<Self> {
        let name = if name.eq_ignore_ascii_case("temp") { "TEMPORARY" } else { name };
        Self::EACH.iter().find(|(.., each)| each.eq_ignore_ascii_case(name)).map(|(privilege, ..)| *privilege)
    }

    pub fn each(self) -> impl Iterator<Item = (Self, char, &'static str)> {
        Self::EACH.iter().copied().filter(move |(each, ..)| self.meets(*each))
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    #[must_use]
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Privileges {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Privileges {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Privileges {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub privileges: Privileges,
    /// Those that may be granted to others.
    pub options: Privileges,
}

impl Held {
    pub fn plain(privileges: Privileges) -> Self {
        Self { privileges, options: Privileges::NONE }
    }
}

impl BitOr for Held {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { privileges: self.privileges | other.privileges, options: self.options | other.options }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AclItem {
    pub grantee: Oid,
    pub grantor: Oid,
    pub held: Held,
}

/// It has at most one item for each grantee and grantor, and no item is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acl(pub Vec<AclItem>);

impl Acl {
    pub fn add(&mut self, item: AclItem) {
        match self.0.iter_mut().find(|each| (each.grantee, each.grantor) == (item.grantee, item.grantor)) {
            Some(known) => known.held = known.held | item.held,
            None if item.held != Held::default() => self.0.push(item),
            None => {}
        }
    }

    pub fn mentions(&self, role: Oid) -> bool {
        self.0.iter().any(|item| item.grantee == role || item.grantor == role)
    }

    /// What the roles hold between them. An owner may always grant.
    pub fn held_by(&self, roles: &[Oid], owner: Oid) -> Held {
        let items = self.0.iter().filter(|item| item.grantee == PUBLIC || roles.contains(&item.grantee));
        let options = Privileges::ALL.when(roles.contains(&owner));
        items.fold(Held { privileges: Privileges::NONE, options }, |held, item| held | item.held)
    }

    #[must_use]
    pub fn with_owner(&self, old: Oid, new: Oid) -> Self {
        let (mut changed, replace) = (Self::default(), |role| if role == old { new } else { role });
        for item in &self.0 {
            changed.add(AclItem { grantee: replace(item.grantee), grantor: replace(item.grantor), ..*item });
        }
        changed
    }

    /// The role in whose name `user` grants or revokes, and which of the `wanted` privileges it may grant.
    pub fn best_grantor(&self, database: &Database, user: Oid, owner: Oid, wanted: Privileges) -> (Oid, Privileges) {
        if database.roles.is_superuser(user) {
            return (owner, wanted);
        }
        let roles = database.roles_reached(user, Link::Inherit).into_iter().rev();
        let choices = roles.map(|role| (role, self.held_by(&[role], owner).options & wanted));
        choices.max_by_key(|(_, options)| options.0.count_ones()).unwrap_or((user, Privileges::NONE))
    }

    pub fn grant(&mut self, database: &Database, owner: Oid, item: AclItem) -> Result<()> {
        if !item.held.options.is_empty() && item.grantee == PUBLIC {
            bail!(INVALID_GRANT_OPERATION, "grant options can only be granted to roles");
        }
        if !item.held.options.is_empty() && item.grantor != owner {
            let mut without = self.clone();
            for own in self.0.iter().filter(|each| each.grantee == item.grantee) {
                without.revoke(database, owner, *own, true)?;
            }
            if !without.options_of(database, item.grantor, owner).contains(item.held.options) {
                bail!(INVALID_GRANT_OPERATION, "grant options cannot be granted back to your own grantor");
            }
        }
        self.add(item);
        Ok(())
    }

    /// With `cascade`, what the grantee passed on goes with its option. Otherwise that is an error.
    pub fn revoke(&mut self, database: &Database, owner: Oid, item: AclItem, cascade: bool) -> Result<()> {
        let mut pending = vec![item];
        while let Some(AclItem { grantee, grantor, held }) = pending.pop() {
            let Some(known) = self.0.iter_mut().find(|each| (each.grantee, each.grantor) == (grantee, grantor)) else {
                continue;
            };
            let lost = known.held.options & held.options;
            known.held =
                Held { privileges: known.held.privileges - held.privileges, options: known.held.options - lost };
            self.0.retain(|each| each.held != Held::default());

            let lost = lost - self.options_of(database, grantee, owner);
            for passed in self.0.iter().filter(|each| each.grantor == grantee && each.held.privileges.meets(lost)) {
                if !cascade {
                    return Err(dependent_privileges());
                }
                pending.push(AclItem { held: Held { privileges: lost, options: lost }, ..*passed });
            }
        }
        Ok(())
    }

    fn options_of(&self, database: &Database, role: Oid, owner: Oid) -> Privileges {
        self.held_by(&database.roles_reached(role, Link::Inherit), owner).options
    }
}

pub fn dependent_privileges() -> types::Error {
    error!(DEPENDENT_OBJECTS_STILL_EXIST, "dependent privileges exist").hint("Use CASCADE to revoke them too.")
}
