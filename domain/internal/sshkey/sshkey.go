// Package sshkey reads private keys for SSH as people save them.
package sshkey

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
)

// What can be wrong with a key. None quotes it.
var (
	ErrPublic     = errors.New("this is a public key; give the private one, which is the file without .pub")
	ErrPuTTY      = errors.New("this key is in PuTTY's format; convert it with: puttygen KEY.ppk -O private-openssh -o KEY")
	ErrNoKey      = errors.New("this is not a private key for SSH; give the whole file, from its BEGIN line to its END line, with its line breaks")
	ErrLocked     = errors.New("this key has a passphrase; give that as the value passphrase, beside it")
	ErrPassphrase = errors.New("the value passphrase does not open this key; give the one that it was made with")
	ErrCipher     = errors.New("this key is encrypted in a way that Rollcall does not read; save it again with: ssh-keygen -p -f KEY")
)

// Open returns a key as ssh reads it, and without its passphrase. With an error it returns the key tidied, and no more.
func Open(key, passphrase string) (string, error) {
	// ssh reads no key that has lost its last line break, or gained carriage returns or a byte-order mark.
	key = strings.TrimSpace(strings.NewReplacer("\r", "", "\uFEFF", "").Replace(key)) + "\n"
	_, err := ssh.ParseRawPrivateKey([]byte(key))
	_, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case !strings.HasPrefix(key, "-----BEGIN") || err != nil && !isLocked:
		return key, diagnose(key)
	case !isLocked:
		return key, nil
	case passphrase == "":
		return key, ErrLocked
	}
	// A passphrase is typed on one line, so a line break at its end is the file's.
	opened, err := ssh.ParseRawPrivateKeyWithPassphrase([]byte(key), []byte(strings.TrimRight(passphrase, "\r\n")))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return key, ErrPassphrase
	}
	if err != nil {
		return key, ErrCipher
	}
	block, err := ssh.MarshalPrivateKey(opened, "")
	if err != nil {
		return key, ErrCipher
	}
	return string(pem.EncodeToMemory(block)), nil
}

func diagnose(key string) error {
	firstLine, _, _ := strings.Cut(key, "\n")
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(firstLine))
	switch {
	case err == nil, strings.Contains(firstLine, "PUBLIC KEY"):
		return ErrPublic
	case strings.HasPrefix(firstLine, "PuTTY-User-Key-File"):
		return ErrPuTTY
	case firstLine == "-----BEGIN ENCRYPTED PRIVATE KEY-----":
		return ErrCipher
	default:
		return ErrNoKey
	}
}
