package pool

import (
	"errors"
	"io"
	"net"

	"rollcall/domain/fault"
)

type awayError struct{ error }

func (e awayError) Unwrap() error { return e.error }

// Away marks an error as saying that the provider does not answer, or is not ready to. A rollout
// then waits, and makes the same call again in a new session. The error's text stays as it is.
func Away(err error) error {
	if err == nil {
		return nil
	}
	return awayError{err}
}

// AwayIfCut marks the error of a connection that could not be made or has broken, and returns any other as it is.
func AwayIfCut(err error) error {
	_, network := errors.AsType[*net.OpError](err)
	cut := network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if !cut || fault.IsRefusal(err) { // the outbound guard refuses within a dial
		return err
	}
	return Away(err)
}

// IsAway reports whether an error, or one that it wraps, is marked by Away.
func IsAway(err error) bool {
	_, away := errors.AsType[awayError](err)
	return away
}
