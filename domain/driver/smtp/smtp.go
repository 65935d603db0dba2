// Package smtp hands letters to a mail server.
package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	netmail "net/mail"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"rollcall/domain/notification"
)

// stepTimeout bounds each step of a conversation, which its context does not once it is connected.
const stepTimeout = 8 * time.Second

// Config is the flags of rollcall serve that start with --smtp.
type Config struct {
	// Server is a host and a port.
	Server string
	// TLS is starttls, tls or none. By default it is starttls.
	TLS            string
	User, Password string
	From           string
	// Roots vouch for the server. By default they are the system's.
	Roots *x509.CertPool
}

// Client implements notification.Mailer.
type Client struct {
	client *mail.Client
	from   *netmail.Address
}

// New returns a client without contacting the server, so that Rollcall starts while that is down.
func New(config Config) (*Client, error) {
	host, written, _ := net.SplitHostPort(config.Server)
	port, err := strconv.Atoi(written)
	if err != nil || host == "" {
		return nil, fmt.Errorf("--smtp-server cannot be %.80q; give a host and a port, such as mail.example.test:587", config.Server)
	}
	from, err := netmail.ParseAddress(config.From)
	if err != nil {
		return nil, fmt.Errorf("--smtp-from cannot be %.80q; give the sender, such as \"Rollcall <rollcall@example.test>\"", config.From)
	}
	security, known := map[string]mail.Option{
		"starttls": mail.WithTLSPolicy(mail.TLSMandatory), "tls": mail.WithSSL(), "none": mail.WithTLSPolicy(mail.NoTLS),
	}[cmp.Or(strings.ToLower(config.TLS), "starttls")]
	if !known {
		return nil, fmt.Errorf("--smtp-tls cannot be %.40q; use starttls, tls or none", config.TLS)
	}
	options := []mail.Option{security, mail.WithPort(port), mail.WithTimeout(stepTimeout), mail.WithTLSConfig(&tls.Config{ServerName: host, RootCAs: config.Roots})}
	if config.User != "" {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(config.User), mail.WithPassword(config.Password))
	}
	client, err := mail.NewClient(host, options...)
	if err != nil {
		return nil, fmt.Errorf("--smtp-server: %w", err)
	}
	return &Client{client, from}, nil
}

// Mail implements notification.Mailer.
func (c *Client) Mail(ctx context.Context, letter notification.Letter, about notification.Message) error {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(c.from)
	if err := message.To(letter.To); err != nil {
		return err
	}
	message.Subject(letter.Subject)
	message.SetDateWithValue(about.At)
	message.SetMessageIDWithValue(about.ID + c.from.Address[strings.LastIndex(c.from.Address, "@"):])
	message.SetGenHeader("Auto-Submitted", "auto-generated") // which keeps out-of-office replies away
	message.SetBodyString(mail.TypeTextPlain, letter.Body)
	return c.client.DialAndSendWithContext(ctx, message)
}
