package ansible

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	vaultMarker     = "$ANSIBLE_VAULT"
	vaultIterations = 10_000
	vaultLineLength = 80
	// maxVaultKeys bounds the work of an import, since a key is slow to derive on purpose.
	maxVaultKeys = 2000
	// passwordSeparator joins passwords, each of which may have several lines.
	passwordSeparator = "\x00"
)

var (
	errVaultPassword = errors.New("the vault password does not open this file; give the one that it was encrypted with, beside any others (--vault-id)")
	errVaultDamaged  = errors.New("this vault file is damaged; check that ansible-vault view opens it")
	errVaultTooMany  = fmt.Errorf("the vault files hold more than %d values; encrypt only the secret ones, with ansible-vault encrypt_string", maxVaultKeys)
)

// readVault opens a wholly encrypted file of variables, and encrypts each text in
// it again as an inline !vault value, so that no document holds it in the clear.
func (r *Reader) readVault(file source.File) value.Map {
	at := fault.Position{File: file.Name}
	if r.options.VaultPassword == "" {
		r.report.Errorf(at, "this file is encrypted with Ansible Vault; give the vault password (--vault-password-file), or encrypt single values with ansible-vault encrypt_string")
		return nil
	}
	header, plain, err := r.vault.openWithAny(string(file.Content), strings.Split(r.options.VaultPassword, passwordSeparator))
	if err == nil && IsVault(plain) {
		err = errVaultDamaged
	}
	if err != nil {
		r.report.Errorf(at, "%v", err)
		return nil
	}
	// Problems in it are not passed on, since they may quote its values.
	inner := Reader{report: &fault.Report{}}
	vars := inner.readVarFile(source.File{Name: file.Name, Content: plain})
	if inner.report.Failed() {
		r.report.Errorf(at, "once decrypted, this is not a YAML mapping of variables; check it with ansible-vault view")
		return nil
	}
	check, err := r.vault.check()
	if err != nil {
		r.report.Errorf(at, "%v", err)
		return nil
	}
	if !strings.Contains(r.vaultCheck, check) {
		r.vaultCheck += check
	}
	sealed := make(value.Map, len(vars))
	for i, variable := range vars {
		s := sealer{vault: &r.vault, header: header, name: variable.Name}
		sealed[i] = value.Member{Name: variable.Name, Value: s.seal(variable.Value)}
		if at.Field = variable.Name; s.err != nil {
			r.report.Errorf(at, "%v", s.err)
			return nil
		} else if s.leftClear {
			r.report.Warnf(at, "only ordinary text can stay encrypted, so the numbers, booleans and templates in this variable are stored in the clear; "+
				"give any secret part a variable of its own, as text")
		}
	}
	return sealed
}

type sealer struct {
	*vault
	header, name string
	leftClear    bool
	err          error
}

func (s *sealer) seal(v value.Value) value.Value {
	switch v.Kind() {
	case value.KindString:
		if v.Text() == "" || s.err != nil {
			return v
		}
		if value.Literal(v.Text()).Kind() == value.KindUnsafe { // ansible-core 2.14 does not template what it decrypts
			s.leftClear = true
			return v
		}
		var sealed string
		sealed, s.err = s.encrypt(s.header, s.name, v.Text())
		return value.Vault(sealed)
	case value.KindList, value.KindMap:
		members, items := slices.Clone(v.Members()), []value.Value(nil)
		for i := range members {
			members[i].Value = s.seal(members[i].Value)
			items = append(items, members[i].Value)
		}
		if v.Kind() == value.KindList {
			return value.List(items...)
		}
		return value.Mapping(members)
	default:
		s.leftClear = s.leftClear || v.Kind() != value.KindNull && v.Kind() != value.KindVault
		return v
	}
}

// vault speaks Ansible Vault's formats 1.1 and 1.2.
type vault struct {
	password string
	derived  int
	// saltKeys and checks are by password.
	saltKeys map[string][]byte
	checks   map[string]string
}

func newVault(password string) vault {
	return vault{password: password, saltKeys: map[string][]byte{}, checks: map[string]string{}}
}

// JoinPasswords makes one Options.VaultPassword of those of several vault IDs.
func JoinPasswords(passwords ...string) string {
	var kept []string
	for _, password := range passwords {
		if password = strings.TrimSpace(password); password != "" { // as Ansible reads it from a file
			kept = append(kept, password)
		}
	}
	return strings.Join(kept, passwordSeparator)
}

// openWithAny goes on with the password that opens the text. Like Ansible, it takes a vault ID only for a hint.
func (v *vault) openWithAny(text string, passwords []string) (header string, plain []byte, err error) {
	for _, v.password = range passwords {
		if header, plain, err = v.open(text); !errors.Is(err, errVaultPassword) {
			break
		}
	}
	return header, plain, err
}

// check returns a ciphertext that only the password opens.
func (v *vault) check() (_ string, err error) {
	if v.checks[v.password] == "" {
		v.checks[v.password], err = v.encrypt(vaultMarker+";1.1;AES256", "", "rollcall")
	}
	return v.checks[v.password], err
}

// keys returns the cipher and the key of the checksum that go with a salt.
func (v *vault) keys(salt []byte) (cipher.Stream, []byte, error) {
	if v.derived++; v.derived > maxVaultKeys {
		return nil, nil, errVaultTooMany
	}
	key, err := pbkdf2.Key(sha256.New, v.password, salt, vaultIterations, 32+32+aes.BlockSize)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(key[:32])
	if err != nil {
		return nil, nil, err
	}
	return cipher.NewCTR(block, key[64:]), key[32:64], nil
}

func (v *vault) open(text string) (header string, plain []byte, err error) {
	header, body, _ := strings.Cut(strings.TrimPrefix(text, "\uFEFF"), "\n")
	outer, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	parts := bytes.Split(outer, []byte("\n"))
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = hex.AppendDecode(nil, parts[i])
	}
	if err != nil || len(parts) != 3 || len(parts[2]) == 0 {
		return "", nil, errVaultDamaged
	}
	salt, sum, plain := parts[0], parts[1], parts[2]
	stream, sumKey, err := v.keys(salt)
	if err != nil {
		return "", nil, err
	}
	if !hmac.Equal(sum, keyedSum(sumKey, plain)) {
		return "", nil, errVaultPassword
	}
	stream.XORKeyStream(plain, plain)
	return strings.TrimSpace(header), plain[:max(0, len(plain)-int(plain[len(plain)-1]))], nil
}

// encrypt derives its salt from the password, the name and the text, so that
// importing the same value again changes nothing.
func (v *vault) encrypt(header, name, text string) (string, error) {
	salt, err := v.saltOf(header, name, text)
	if err != nil {
		return "", err
	}
	stream, sumKey, err := v.keys(salt)
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(text)%aes.BlockSize
	sealed := append([]byte(text), bytes.Repeat([]byte{byte(padding)}, padding)...)
	stream.XORKeyStream(sealed, sealed)
	inner := hex.EncodeToString(salt) + "\n" + hex.EncodeToString(keyedSum(sumKey, sealed)) + "\n" + hex.EncodeToString(sealed)
	lines := slices.Collect(slices.Chunk(hex.AppendEncode(nil, []byte(inner)), vaultLineLength))
	return header + "\n" + string(bytes.Join(lines, []byte("\n"))) + "\n", nil
}

func (v *vault) saltOf(header, name, text string) (_ []byte, err error) {
	if v.saltKeys[v.password] == nil {
		if _, v.saltKeys[v.password], err = v.keys([]byte("rollcall: salts of imported values")); err != nil {
			return nil, err
		}
	}
	return keyedSum(v.saltKeys[v.password], []byte(header+"\x00"+name+"\x00"+text)), nil
}

// FromVaultFile reports whether a !vault value of a variable was made by importing a wholly encrypted file, which its salt tells.
func FromVaultFile(variable, ciphertext, text string, passwords []string) bool {
	header, body, _ := strings.Cut(ciphertext, "\n")
	return slices.ContainsFunc(passwords, func(password string) bool {
		v := newVault(strings.TrimSpace(password))
		salt, err := v.saltOf(strings.TrimSpace(header), variable, text)
		return err == nil && strings.HasPrefix(strings.Join(strings.Fields(body), ""), hex.EncodeToString(hex.AppendEncode(nil, salt)))
	})
}

func keyedSum(key, message []byte) []byte {
	sum := hmac.New(sha256.New, key)
	sum.Write(message)
	return sum.Sum(nil)
}

// OpenVault returns the text of a !vault value, if one of the passwords opens it.
func OpenVault(ciphertext string, passwords []string) (string, bool) {
	for _, password := range passwords {
		v := newVault(strings.TrimSpace(password)) // as Ansible reads it from a file
		if _, plain, err := v.open(ciphertext); err == nil {
			return string(plain), true
		}
	}
	return "", false
}

// IsVault reports whether a file is wholly encrypted.
func IsVault(content []byte) bool {
	return bytes.HasPrefix(bytes.TrimPrefix(content, []byte("\uFEFF")), []byte(vaultMarker+";"))
}
