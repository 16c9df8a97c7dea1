//! Roles, `GRANT` and `REVOKE`, and policies.

use std::mem::discriminant;

use types::{Result, error};

use super::{Parser, syntax};
use crate::ast::*;
use crate::lexer::Kind;

const ATTRIBUTES: [(&str, RoleAttribute); 7] = [
    ("superuser", RoleAttribute::Superuser),
    ("inherit", RoleAttribute::Inherit),
    ("createrole", RoleAttribute::CreateRole),
    ("createdb", RoleAttribute::CreateDatabase),
    ("login", RoleAttribute::Login),
    ("replication", RoleAttribute::Replication),
    ("bypassrls", RoleAttribute::BypassRowSecurity),
];

const PLURALS: [(&str, DefaultKind); 7] = [
    ("tables", DefaultKind::Tables),
    ("sequences", DefaultKind::Sequences),
    ("functions", DefaultKind::Routines(RoutineNoun::Function)),
    ("procedures", DefaultKind::Routines(RoutineNoun::Procedure)),
    ("routines", DefaultKind::Routines(RoutineNoun::Routine)),
    ("types", DefaultKind::Types),
    ("schemas", DefaultKind::Schemas),
];

const UNSUPPORTED_TARGETS: &str = "foreign data wrapper,foreign server,large objects,tablespace";

impl Parser<'_> {
    /// If one of these statements stands here.
    pub(super) fn access_definition(&mut self) -> Result<Option<AccessDefinition>> {
        let (verb, noun) = (self.peek(), self.peek_at(1));
        let is_role = matches!(noun, "role" | "user" | "group")
            && !(self.peek_at(2) == "mapping" && matches!(self.peek_at(3), "for" | "if"));
        let rule: fn(&mut Self, &str) -> Result<AccessDefinition> = match (verb, noun) {
            ("grant" | "revoke", _) => return self.grant().map(Some),
            ("create", _) if is_role => Self::create_role,
            ("alter", _) if is_role => Self::alter_role,
            ("drop", _) if is_role => |this, _| {
                let if_exists = this.if_exists();
                Ok(AccessDefinition::DropRoles { roles: this.roles()?, if_exists })
            },
            ("create" | "alter" | "drop", "policy") => return self.policy().map(Some),
            ("alter", "default") => |this, _| this.default_privileges(),
            ("alter", "database") if matches!(self.peek_at(3), "set" | "reset") && self.peek_at(4) != "tablespace" => {
                |this, _| {
                    let (database, change) = (Some(this.name()?), this.setting_change()?);
                    Ok(AccessDefinition::Configure { role: None, database, change, tag: "ALTER DATABASE" })
                }
            }
            ("alter", "large") => |this, _| {
                let oid = this.expect("object").and_then(|()| this.large_object())?;
                this.expect_all(&["owner", "to"])?;
                Ok(AccessDefinition::LargeObjectOwner { oid, owner: this.role_name()? })
            },
            ("drop", "owned") => |this, _| {
                this.expect("by")?;
                Ok(AccessDefinition::DropOwned { roles: this.roles()?, cascade: this.cascade() })
            },
            ("reassign", "owned") => |this, _| {
                let roles = this.expect("by").and_then(|()| this.roles())?;
                Ok(AccessDefinition::ReassignOwned { roles, to: this.expect("to").and_then(|()| this.role_name())? })
            },
            _ => return Ok(None),
        };
        self.next += 2;
        rule(self, noun).map(Some)
    }

    fn large_object(&mut self) -> Result<u32> {
        let oid = self.token(0).value.parse().map_err(|_| self.unexpected())?;
        self.next += 1;
        Ok(oid)
    }

    fn roles(&mut self) -> Result<Vec<RoleName>> {
        self.list(Self::role_name)
    }

    /// The name that a role has, or is to have.
    fn plain_role(&mut self) -> Result<String> {
        let (at, word) = (self.at(), self.peek());
        match self.role_name()? {
            RoleName::Named(name) if name == "public" => {
                Err(error!(RESERVED_NAME, "role name \"public\" is reserved").at(at))
            }
            RoleName::Named(name) => Ok(name),
            _ => Err(error!(RESERVED_NAME, "{} cannot be used as a role name here", word.to_uppercase()).at(at)),
        }
    }

    fn create_role(&mut self, noun: &str) -> Result<AccessDefinition> {
        let name = self.plain_role()?;
        Ok(AccessDefinition::CreateRole { name, can_login: noun == "user", options: self.role_options(true)? })
    }

    fn alter_role(&mut self, noun: &str) -> Result<AccessDefinition> {
        if self.peek_at(1) == "rename" {
            let name = self.plain_role()?;
            self.expect_all(&["rename", "to"])?;
            return Ok(AccessDefinition::RenameRole { name, new_name: self.plain_role()? });
        }
        let role = if self.eat("all") { None } else { Some(self.role_name()?) };
        match role {
            Some(role) if noun == "group" => {
                let adds = self.expect_one_of(&[("add", true), ("drop", false)])?;
                self.expect("user")?;
                Ok(AccessDefinition::AlterGroup { role, adds, members: self.roles()? })
            }
            Some(role) if !matches!(self.peek(), "in" | "set" | "reset") => {
                Ok(AccessDefinition::AlterRole { role, options: self.role_options(false)? })
            }
            role => {
                let database = if self.eat_phrase(&["in", "database"])? { Some(self.name()?) } else { None };
                if !matches!(self.peek(), "set" | "reset") {
                    return Err(self.unexpected());
                }
                Ok(AccessDefinition::Configure { role, database, change: self.setting_change()?, tag: "ALTER ROLE" })
            }
        }
    }

    fn role_options(&mut self, creates: bool) -> Result<Vec<RoleOption>> {
        self.eat("with");
        let mut options = Vec::new();
        while !self.at_statement_end() {
            let at = self.at();
            let option = self.role_option(creates)?;
            let repeats = |known: &RoleOption| match (known, &option) {
                (RoleOption::Attribute(one, _), RoleOption::Attribute(other, _)) => one == other,
                _ => discriminant(known) == discriminant(&option),
            };
            if options.iter().any(repeats) {
                return Err(syntax("conflicting or redundant options", at));
            }
            options.push(option);
        }
        Ok(options)
    }

    fn role_option(&mut self, creates: bool) -> Result<RoleOption> {
        let at = self.at();
        Ok(if self.eat_phrase(&["encrypted", "password"])? || self.eat("password") {
            RoleOption::Password(if self.eat("null") { None } else { Some(self.string()?) })
        } else if self.sees(&["unencrypted", "password"]) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "UNENCRYPTED PASSWORD is no longer supported").at(at));
        } else if self.eat_phrase(&["connection", "limit"])? {
            let sign = self.eat_one_of(&[("-", -1), ("+", 1)]).unwrap_or(1);
            RoleOption::ConnectionLimit(sign * i64::from(self.small_integer()?))
        } else if self.eat_phrase(&["valid", "until"])? {
            RoleOption::ValidUntil(self.string()?)
        } else if self.eat("user") || creates && self.eat("role") {
            RoleOption::Members(self.roles()?)
        } else if creates && self.eat("admin") {
            RoleOption::Administrators(self.roles()?)
        } else if creates && (self.eat_all(&["in", "group"]) || self.eat_phrase(&["in", "role"])?) {
            RoleOption::InRoles(self.roles()?)
        } else if creates && self.eat("sysid") {
            self.small_integer().map(|_| RoleOption::Sysid)?
        } else if self.kind() == Kind::Identifier || self.peek() == "inherit" {
            let word = self.take();
            let found = ATTRIBUTES.iter().find(|(name, _)| *name == word.strip_prefix("no").unwrap_or(&word));
            let found = found.ok_or_else(|| syntax(format!("unrecognized role option \"{word}\""), at))?;
            RoleOption::Attribute(found.1, found.0 == word)
        } else {
            return Err(self.unexpected());
        })
    }

    fn privilege(&mut self) -> Result<Privilege> {
        let name = match self.peek() {
            "select" | "references" | "create" => self.take(),
            _ if self.eat_all(&["alter", "system"]) => "alter system".into(),
            _ => self.name()?,
        };
        Ok(Privilege { name: Some(name), columns: self.optional_names()? })
    }

    fn privileges(&mut self) -> Result<Vec<Privilege>> {
        if !self.eat("all") {
            return self.list(Self::privilege);
        }
        self.eat("privileges");
        Ok(vec![Privilege { name: None, columns: self.optional_names()? }])
    }

    fn grantor(&mut self) -> Result<Option<RoleName>> {
        if self.eat_phrase(&["granted", "by"])? { self.role_name().map(Some) } else { Ok(None) }
    }

    /// From `TO` or `FROM` on.
    fn privilege_change(&mut self, grants: bool, option: bool, privileges: Vec<Privilege>) -> Result<PrivilegeChange> {
        self.expect(if grants { "to" } else { "from" })?;
        let grantees = self.list(|this| {
            this.eat("group");
            this.role_name()
        })?;
        let option = option || grants && self.eat_phrase(&["with", "grant", "option"])?;
        let grantor = self.grantor()?;
        Ok(PrivilegeChange { grants, privileges, grantees, option, grantor, cascade: !grants && self.cascade() })
    }

    fn grant(&mut self) -> Result<AccessDefinition> {
        let grants = self.expect_one_of(&[("grant", true), ("revoke", false)])?;
        let option = !grants && self.eat_phrase(&["grant", "option", "for"])?;
        let mut options = MembershipOptions::default();
        if !grants && !option && self.peek_at(1) == "option" {
            *self.membership_option(&mut options)? = Some(false);
            self.expect_all(&["option", "for"])?;
        }
        let (at, privileges) = (self.at(), self.privileges()?);
        if options == MembershipOptions::default() && self.eat("on") {
            if !matches!(self.peek_at(1), "to" | "from" | "," | ".") && self.eat("parameter") {
                let names = self.list(|this| Ok(this.dotted_names()?.join(".")))?;
                let change = self.privilege_change(grants, option, privileges)?;
                return Ok(AccessDefinition::ParameterPrivileges { change, names });
            }
            let objects = self.grant_target()?;
            return Ok(AccessDefinition::Privileges {
                change: self.privilege_change(grants, option, privileges)?,
                objects,
            });
        }

        if option || privileges[0].name.is_none() {
            return Err(self.unexpected());
        }
        if privileges.iter().any(|each| !each.columns.is_empty()) {
            return Err(error!(INVALID_GRANT_OPERATION, "column names cannot be included in GRANT/REVOKE ROLE").at(at));
        }
        self.expect(if grants { "to" } else { "from" })?;
        let (roles, members) = (privileges.into_iter().filter_map(|each| each.name).collect(), self.roles()?);
        if grants && self.eat("with") {
            self.list(|this| {
                let slot = this.membership_option(&mut options)?;
                *slot = Some(this.expect_one_of(&[("option", true), ("true", true), ("false", false)])?);
                Ok(())
            })?;
        }
        let (grantor, cascade) = (self.grantor()?, !grants && self.cascade());
        Ok(AccessDefinition::Membership(MembershipChange { grants, roles, members, options, grantor, cascade }))
    }

    fn membership_option<'o>(&mut self, options: &'o mut MembershipOptions) -> Result<&'o mut Option<bool>> {
        let at = self.at();
        match self.label()?.as_str() {
            "admin" => Ok(&mut options.admin),
            "inherit" => Ok(&mut options.inherit),
            "set" => Ok(&mut options.set),
            other => Err(syntax(format!("unrecognized role option \"{other}\""), at)),
        }
    }

    fn grant_target(&mut self) -> Result<GrantTarget> {
        if self.eat("all") {
            let kind = self.expect_one_of(&PLURALS[..5])?;
            self.expect_all(&["in", "schema"])?;
            return Ok(GrantTarget::AllIn { kind, schemas: self.list(Self::name)? });
        }
        if self.eat_all(&["large", "object"]) {
            return self.list(Self::large_object).map(GrantTarget::LargeObjects);
        }
        // A table may be named like a kind of object.
        let noun = if matches!(self.peek_at(1), "to" | "from" | "," | ".") { "" } else { self.peek() };
        if !noun.is_empty() && self.seen_phrase(UNSUPPORTED_TARGETS).is_some() {
            return Err(self.refuse("a privilege on a", UNSUPPORTED_TARGETS));
        }
        self.next += usize::from(!noun.is_empty());
        let routines =
            |this: &mut Self, kind| Ok(GrantTarget::Routines(kind, this.list(|it| it.routine_ref_of(noun))?));
        match noun {
            "" | "table" => self.list(Self::qualified_name).map(GrantTarget::Tables),
            "sequence" => self.list(Self::qualified_name).map(GrantTarget::Sequences),
            "schema" => self.list(Self::name).map(GrantTarget::Schemas),
            "database" => self.list(Self::name).map(GrantTarget::Databases),
            "language" => self.list(Self::name).map(GrantTarget::Languages),
            "type" | "domain" => {
                Ok(GrantTarget::Types { names: self.list(Self::type_name)?, are_domains: noun == "domain" })
            }
            "function" => routines(self, RoutineNoun::Function),
            "procedure" => routines(self, RoutineNoun::Procedure),
            "routine" => routines(self, RoutineNoun::Routine),
            _ => Err(self.unexpected()),
        }
    }

    fn default_privileges(&mut self) -> Result<AccessDefinition> {
        self.expect("privileges")?;
        let (mut roles, mut schemas) = (Vec::new(), Vec::new());
        loop {
            if roles.is_empty() && (self.eat_all(&["for", "user"]) || self.eat_phrase(&["for", "role"])?) {
                roles = self.roles()?;
            } else if schemas.is_empty() && self.eat_phrase(&["in", "schema"])? {
                schemas = self.list(Self::name)?;
            } else {
                break;
            }
        }
        let grants = self.expect_one_of(&[("grant", true), ("revoke", false)])?;
        let option = !grants && self.eat_phrase(&["grant", "option", "for"])?;
        let privileges = self.privileges()?;
        self.expect("on")?;
        let kind = self.eat_one_of(&PLURALS).ok_or_else(|| self.refuse("a privilege on", UNSUPPORTED_TARGETS))?;
        let change = self.privilege_change(grants, option, privileges)?;
        Ok(AccessDefinition::DefaultPrivileges { roles, schemas, change, kind })
    }

    fn policy(&mut self) -> Result<AccessDefinition> {
        let verb = self.peek();
        self.next += 2;
        let (if_exists, name) = (verb == "drop" && self.if_exists(), self.name()?);
        let table = self.expect("on").and_then(|()| self.qualified_name())?;
        let change = match verb {
            "drop" => {
                self.cascade();
                PolicyChange::Drop { if_exists }
            }
            "alter" if self.eat_phrase(&["rename", "to"])? => PolicyChange::Rename(self.name()?),
            "alter" => PolicyChange::Alter(self.policy_terms()?),
            _ => {
                let at = self.token(1).start;
                let permissive = match self.after("as", Self::name)?.as_deref() {
                    None | Some("permissive") => true,
                    Some("restrictive") => false,
                    Some(other) => {
                        return Err(syntax(format!("unrecognized row security option \"{other}\""), at)
                            .hint("Only PERMISSIVE or RESTRICTIVE policies are supported currently."));
                    }
                };
                let commands = ["all", "select", "insert", "update", "delete"].map(|word| (word, word));
                let command = self.after("for", |this| this.expect_one_of(&commands))?.filter(|word| *word != "all");
                PolicyChange::Create { permissive, command, terms: self.policy_terms()? }
            }
        };
        Ok(AccessDefinition::Policy { name, table, change })
    }

    fn policy_terms(&mut self) -> Result<PolicyTerms> {
        let condition = |this: &mut Self| {
            let start = this.at();
            this.parenthesized(Self::expr)?;
            Ok(Source { text: this.text[start..this.lexed.tokens[this.next - 1].end].into(), at: Some(start) })
        };
        let (roles, using) = (self.list_after(&["to"], Self::role_name)?, self.after("using", condition)?);
        let check = if self.eat_phrase(&["with", "check"])? { Some(condition(self)?) } else { None };
        Ok(PolicyTerms { roles, using, check })
    }

    /// An action of `ALTER TABLE`, if it is there.
    pub(super) fn row_security_action(&mut self) -> Result<Option<AlterAction>> {
        let (words, action) = match (self.peek(), self.peek_at(1)) {
            (verb @ ("enable" | "disable"), "row") => (1, AlterAction::EnableRowSecurity(verb == "enable")),
            ("force", _) => (1, AlterAction::ForceRowSecurity(true)),
            ("no", "force") => (2, AlterAction::ForceRowSecurity(false)),
            _ => return Ok(None),
        };
        self.next += words;
        self.expect_all(&["row", "level", "security"]).map(|()| Some(action))
    }
}
