package document

import (
	"errors"

	"rollcall/domain/fault"
	"rollcall/domain/internal/sshkey"
)

// PassphraseValue is the name under which a Secret holds the passphrase of its private key.
const PassphraseValue = "passphrase"

// CheckPrivateKey refuses a Secret whose key ssh could not use. The key of the
// stored one, which may be nil, passes as it is, since the first release took any.
func (d *Document) CheckPrivateKey(stored *Document, report *fault.Report) {
	key, found := d.privateKey()
	if known, wasThere := stored.privateKey(); !found || wasThere && key == known {
		return
	}
	at := d.At("spec", "values", PrivateKeyValue)
	switch _, err := sshkey.Open(key.text, key.passphrase); {
	case errors.Is(err, sshkey.ErrNoKey):
		report.Errorf(at, "%v, or give a value that is not for SSH another name", err)
	case err != nil:
		report.Errorf(at, "%v", err)
	}
}

type privateKey struct{ text, passphrase string }

func (d *Document) privateKey() (key privateKey, found bool) {
	if d == nil || d.Kind != KindSecret {
		return key, false
	}
	values := d.Spec.(*Secret).Values
	key.text, found = values.Get(PrivateKeyValue)
	key.passphrase, _ = values.Get(PassphraseValue)
	return key, found
}
