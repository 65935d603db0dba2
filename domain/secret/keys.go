// Package secret encrypts secret values, hashes them for fingerprints, and
// masks them in output.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

const keySize = 32

// ErrWrongKey means that a root was wrapped with another master key.
var ErrWrongKey = errors.New("the encryption key is not the one that this database was created with")

// MasterKey is the key that the operator holds. It encrypts only the root, from
// which all other keys derive, so changing it changes no fingerprint.
type MasterKey [keySize]byte

// NewMasterKey returns a random key.
func NewMasterKey() (key MasterKey) {
	rand.Read(key[:])
	return key
}

// ParseMasterKey reads what Encode wrote.
func ParseMasterKey(text string) (MasterKey, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(decoded) != keySize {
		return MasterKey{}, errors.New("an encryption key is 32 bytes in base64; make one with: openssl rand -base64 32")
	}
	return MasterKey(decoded), nil
}

// Encode returns the key in base64.
func (m MasterKey) Encode() string { return base64.StdEncoding.EncodeToString(m[:]) }

// NewRoot returns a random root, wrapped for storing.
func (m MasterKey) NewRoot() []byte {
	root := NewMasterKey()
	return m.Wrap(&Keys{root: root[:]})
}

// Wrap returns the root of keys, wrapped for storing in place of what another master key wrapped.
func (m MasterKey) Wrap(keys *Keys) []byte { return newCipher(m[:]).Seal(nil, nil, keys.root, nil) }

// Unwrap returns the keys of a stored root.
func (m MasterKey) Unwrap(wrapped []byte) (*Keys, error) {
	root, err := newCipher(m[:]).Open(nil, nil, wrapped, nil)
	if err != nil {
		return nil, ErrWrongKey
	}
	keys := &Keys{root: root}
	keys.cipher, keys.digestKey = newCipher(keys.Derive("secret values")), keys.Derive("secret digests")
	return keys, nil
}

// Keys are the keys of one database.
type Keys struct {
	root      []byte
	cipher    cipher.AEAD
	digestKey []byte
}

// Derive returns the key for a purpose.
func (k *Keys) Derive(purpose string) []byte {
	return must(hkdf.Key(sha256.New, k.root, nil, purpose, keySize))
}

// Seal encrypts content so that it opens only under the same label.
func (k *Keys) Seal(label string, content []byte) []byte {
	return k.cipher.Seal(nil, nil, content, []byte(label))
}

// Open decrypts what Seal returned.
func (k *Keys) Open(label string, sealed []byte) ([]byte, error) {
	content, err := k.cipher.Open(nil, nil, sealed, []byte(label))
	if err != nil {
		return nil, fmt.Errorf("decrypt %s: %w", label, err)
	}
	return content, nil
}

// Digest returns a keyed hash, which shows that a value changed and nothing else of it.
func (k *Keys) Digest(value string) string {
	mac := hmac.New(sha256.New, k.digestKey)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func newCipher(key []byte) cipher.AEAD {
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key))))
}

// must is for calls that fail only on a key of the wrong size.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}
