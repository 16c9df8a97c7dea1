use expr::{ColumnId, Expr};
use types::{Oid, SortOrder, Type};

use crate::*;

const DATABASE: Oid = oids::POSTGRES_DATABASE;

fn initial() -> Catalog {
    Catalog::new([]).with(&Catalog::initial_objects("postgres", None))
}

fn delta(objects: impl IntoIterator<Item = Object>) -> Delta {
    let mut delta = Delta::default();
    objects.into_iter().for_each(|object| delta.put(DATABASE, object));
    delta
}

fn table(oid: u32, schema: Oid, name: &str) -> Object {
    let columns = vec![Column::new("a", Type::INT4), Column::new("b", Type::TEXT)];
    Table { oid: Oid(oid), name: name.into(), schema, columns, ..Table::default() }.into()
}

fn index(oid: u32, table: u32) -> Object {
    let keys = vec![IndexKey::new(Expr::column(ColumnId(0), Type::INT4), SortOrder::default())];
    Index { oid: Oid(oid), name: format!("i{oid}"), schema: oids::PUBLIC, table: Oid(table), keys, ..Index::default() }
        .into()
}

fn find(catalog: &Catalog, path: &SearchPath, name: &str) -> Option<u32> {
    path.find_relation(catalog.database(DATABASE).unwrap(), None, name).map(|relation| relation.oid().0)
}

#[test]
fn two_transactions_each_add_an_index_to_one_table() {
    let base = initial().with(&delta([table(20000, oids::PUBLIC, "t")]));
    let both = base.with(&delta([index(20002, 20000)])).with(&delta([index(20001, 20000)]));
    let indexes = |catalog: &Catalog| -> Vec<u32> {
        catalog.database(DATABASE).unwrap().table(Oid(20000)).unwrap().indexes.iter().map(|index| index.oid.0).collect()
    };
    assert_eq!(indexes(&both), [20001, 20002]);
    assert!(indexes(&base).is_empty());
    assert_ne!(base.version(), both.version());
}

#[test]
fn two_tables_can_swap_names_in_one_delta() {
    let before = initial().with(&delta([table(20000, oids::PUBLIC, "x"), table(20001, oids::PUBLIC, "y")]));
    let after = before.with(&delta([table(20000, oids::PUBLIC, "y"), table(20001, oids::PUBLIC, "x")]));
    let path = SearchPath::new(["public"]);
    assert_eq!((find(&after, &path, "x"), find(&after, &path, "y")), (Some(20001), Some(20000)));
}

#[test]
fn the_temporary_schema_comes_first_unless_it_is_named() {
    let schema = Schema { oid: Oid(20002), name: "pg_temp_1".into(), owner: oids::SUPERUSER, temporary: true };
    let objects = [schema.into(), table(20000, oids::PUBLIC, "t"), table(20001, Oid(20002), "t")];
    let catalog = initial().with(&delta(objects));
    let path = |names: &[&str]| SearchPath { temporary: Some(Oid(20002)), ..SearchPath::new(names.iter().copied()) };
    assert_eq!(find(&catalog, &path(&["public"]), "t"), Some(20001));
    assert_eq!(find(&catalog, &path(&["missing", "public", "pg_temp"]), "t"), Some(20000));
}

#[test]
fn stored_objects_restore_indexes_and_dependencies_in_any_order() {
    let mut catalog = initial();
    for object in [index(20001, 20000), table(20000, oids::PUBLIC, "t")] {
        catalog.set(object.key(DATABASE), Some(Object::from_bytes(&object.to_bytes().unwrap()).unwrap()));
    }
    let database = catalog.database(DATABASE).unwrap();
    assert_eq!(database.table(Oid(20000)).unwrap().indexes[0].name, "i20001");
    let on = |position| Address::Column { relation: Oid(20000), position };
    let expected = Dependency { dependent: Address::Object(Oid(20001)), on: on(0), kind: DependencyKind::Automatic };
    assert_eq!(database.dependents(on(0)), [expected]);
    assert_eq!(database.dependents(on(1)), []);
}
