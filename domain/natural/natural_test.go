package natural_test

import (
	"strings"
	"testing"

	"rollcall/domain/natural"
)

func TestOrder(t *testing.T) {
	t.Parallel()
	for _, list := range []string{
		"web web-0 web-00 web-1 web-01 web-001 web-1-a web-2 web-10 web-10a web-a web0 web_1",
		"r1-n2 r1-n02 r01-n2 r1-n10 r2-n1",
		"n99999999 n100000000 n999999999 n1000000000 n99999999999999999999 n100000000000000000000",
		"9.0.0.1 10.0.0.2 10.0.0.10 10.0.2.1 192.0.2.1 ::1 2001:DB8::9 2001:db8::9 2001:db8::a 2001:db8::10 2001:db8::1:0 2001:db8:1:: fe80::1%eth0 db.example.test",
	} {
		texts := strings.Fields(list)
		for i, earlier := range texts {
			for _, later := range texts[i+1:] {
				if natural.Compare(earlier, later) >= 0 {
					t.Errorf("%s does not sort before %s", earlier, later)
				}
			}
		}
	}
}

func TestStoredKeysStay(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"web-10": "web-210", "a1b007": "a11b17\x0102", "::1": ":00000000000000000000000000000001\x01::1"} {
		if got := natural.Key(text); got != want {
			t.Errorf("the key of %s is %q, want %q", text, got, want)
		}
	}
}
