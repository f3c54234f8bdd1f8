"""Keeping rows from being hidden from the harness, where its role may not bypass row security."""

BYPASSES_POLICIES = "select from pg_roles where rolname = user and (rolsuper or rolbypassrls)"
SAY_WHO_ASKS = "set feynman.sees_all = on"
# Forced row security binds a table's owner too. So each policy gets an exception for the harness's connections.
SEE_THROUGH_POLICIES = """
do $$
declare
    is_harness text := $is$current_setting('feynman.sees_all', true) = 'on'$is$;
    command text;
begin
    for command in
        with forced as (select oid from pg_class where relforcerowsecurity and pg_has_role(relowner, 'usage'))
        select format('create policy feynman_sees_all on %s using (%s)', oid::regclass, is_harness) from forced
        where not exists (select from pg_policy where polrelid = forced.oid and polname = 'feynman_sees_all')
        union all
        select format('alter policy %I on %s using (case when %s then true else %s end)',
                      polname, polrelid::regclass, is_harness, pg_get_expr(polqual, polrelid))
        from pg_policy join forced on forced.oid = polrelid
        where strpos(pg_get_expr(polqual, polrelid), 'feynman.sees_all') = 0
    loop
        execute command;
    end loop;
exception when duplicate_object then null;
end $$"""
