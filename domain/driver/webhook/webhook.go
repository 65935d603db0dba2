// Package webhook posts notifications over HTTP.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"rollcall/domain/notification"
)

// Client implements notification.Sender.
type Client struct {
	Transport http.RoundTripper
}

// Send posts once and follows no redirect. Its errors leave out the URL, whose
// path is often a secret.
func (c Client) Send(ctx context.Context, post notification.Post) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, post.URL, bytes.NewReader(post.Body))
	if err != nil {
		return 0, errors.New("the URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "rollcall")
	for name, value := range post.Headers {
		request.Header.Set(name, value)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}
