"""Sound designs that real services use, each with the mistakes that are commonly made in it."""

from tests.generated.designs import background, locking, records, repeats

DESIGNS = {
    "idempotency key": repeats.IdempotencyKey,
    "upsert": repeats.Upsert,
    "counter": repeats.Counter,
    "sign-up": repeats.SignUp,
    "serializable": locking.Serializable,
    "optimistic lock": locking.OptimisticLock,
    "transfer": locking.Transfer,
    "token rotation": locking.TokenRotation,
    "soft delete": records.SoftDelete,
    "audit log": records.AuditLog,
    "invoice numbers": records.InvoiceNumbers,
    "own pool": records.OwnPool,
    "outbox": background.Outbox,
    "lease": background.Lease,
    "saga": background.Saga,
    "saga that backs out": background.BackingOut,
}
