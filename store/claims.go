package store

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

// claimEnd is when a claim lapses, or 0 if it has been given up.
const claimEnd = `CASE WHEN claim_until > 0 AND claim_extended > claim_until THEN claim_extended ELSE claim_until END`

// ExtendClaim implements state.ClaimExtender.
func (s *Store) ExtendClaim(ctx context.Context, set document.Key, version int, claim state.Claim) (bool, error) {
	if s.outOfTurn == nil {
		return false, nil
	}
	result, err := s.outOfTurn.ExecContext(ctx, `UPDATE rollouts SET claim_extended = $4`+ofRollout+` AND claim_epoch = $5 AND `+claimEnd+` > $6`,
		set.Environment, set.Name, version, millis{&claim.Until}, claim.Epoch, millis{new(time.Now())})
	if err != nil {
		return false, err
	}
	extended, err := result.RowsAffected()
	return extended > 0, err
}
