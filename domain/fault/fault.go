// Package fault holds the errors that are meant for people: a code that the
// edges turn into a status, a message that names the remedy and, for bad input,
// every problem with its place. Any other error is internal and only logged.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Code says what kind of refusal an Error is.
type Code int

// The codes. Internal is that of every error that is not an *Error.
const (
	Internal Code = iota
	Invalid
	NotFound
	Conflict
	Stale
	TooLarge
	Unauthenticated
	Forbidden
	TooMany // requests in too short a time
	// Unresolved is for a rollout whose image trigger has no image yet.
	Unresolved
)

// Error is a refusal whose text is safe to show.
type Error struct {
	Code     Code
	Message  string
	Problems []Problem
	Warnings []Problem // often the cause of a problem, such as a misspelt foreign field
}

// New returns an *Error with a formatted message, in which other errors stand as their Words.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, worded(args)...)}
}

func (e *Error) Error() string {
	lines := []string{e.Message}
	for _, problem := range e.Problems {
		lines = append(lines, problem.String())
	}
	return strings.Join(lines, "\n")
}

// CodeOf returns the code of the *Error in err's chain, or Internal.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return Internal
}

// IsRefusal reports whether err is one that trying again would only repeat.
func IsRefusal(err error) bool { return CodeOf(err) != Internal }

// Is reports whether err is a refusal with the given code.
func Is(err error, code Code) bool {
	return err != nil && CodeOf(err) == code
}
