// Package client calls a Rollcall server's API for the command line.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/handlers/api"
)

// ErrUnavailable means that the server did not answer, or not as itself. Asking again may help.
var ErrUnavailable = errors.New("the server cannot be reached")

// Client calls one server as the owner of a token.
type Client struct {
	// Warnings is told what the server warns of, unless it is nil.
	Warnings interface{ Warn(warning string) }

	base, token string
	http        *http.Client
}

// New returns a client of the server at a URL.
func New(server, token string) (*Client, error) {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("set ROLLCALL_URL to the server, such as https://rollcall.example.com or http://127.0.0.1:8080")
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, errors.New("set ROLLCALL_TOKEN to an API token; the dashboard's account page makes one")
	}
	// Following a redirect would turn a POST into a GET, which succeeds and saves nothing.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	base := strings.TrimSuffix(strings.TrimRight(server, "/"), api.Prefix)
	return &Client{base: base, token: token, http: &http.Client{CheckRedirect: stay}}, nil
}

// Request is a call of a route.
type Request struct {
	Method string
	// Path has a step for each part, unescaped.
	Path []string
	// Query leaves out its empty values.
	Query  map[string]string
	Header http.Header
	Body   []byte
}

// Get returns a request that reads a path in an environment.
func Get(environment string, path ...string) Request {
	return Request{Method: http.MethodGet, Path: path, Query: map[string]string{"environment": environment}}
}

// Send returns a request of another method.
func Send(method, environment string, path ...string) Request {
	request := Get(environment, path...)
	request.Method, request.Header = method, http.Header{}
	return request
}

// With returns the request with a further parameter.
func (r Request) With(name, value string) Request {
	r.Query = maps.Clone(r.Query)
	r.Query[name] = value
	return r
}

func (r Request) target() string {
	steps, query := make([]string, len(r.Path)), url.Values{}
	for i, step := range r.Path {
		steps[i] = url.PathEscape(step)
	}
	for name, value := range r.Query {
		if value != "" {
			query.Set(name, value)
		}
	}
	return api.Prefix + "/" + strings.Join(steps, "/") + "?" + query.Encode()
}

// Do returns the body of the answer, or the server's refusal as a *fault.Error.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	var body bytes.Buffer
	err := c.Copy(ctx, r, &body)
	return body.Bytes(), err
}

// Copy is Do for a long answer, which it passes on as it arrives.
func (c *Client) Copy(ctx context.Context, r Request, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.base+r.target(), bytes.NewReader(r.Body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, r.Header)
	request.Header.Set("Authorization", "Bearer "+c.token)
	answer, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("%w at %s: %w; check ROLLCALL_URL", ErrUnavailable, request.URL.Host, errors.Unwrap(err))
	}
	defer answer.Body.Close()
	if warning, err := strconv.Unquote(strings.TrimPrefix(answer.Header.Get("Warning"), api.WarningPrefix)); err == nil && c.Warnings != nil {
		c.Warnings.Warn(warning)
	}
	if answer.StatusCode >= http.StatusMultipleChoices || strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
		return refusalOf(answer)
	}
	_, err = io.Copy(to, answerBody{answer.Body})
	return err
}

// answerBody tells a server's failure from that of what its answer is copied to.
type answerBody struct{ from io.Reader }

func (b answerBody) Read(into []byte) (int, error) {
	n, err := b.from.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: its answer broke off: %w", ErrUnavailable, err)
	}
	return n, err
}

func refusalOf(answer *http.Response) error {
	host := answer.Request.URL.Host
	if answer.StatusCode/100 == 3 {
		return fmt.Errorf("%s redirects to %.200q; correct ROLLCALL_URL", host, answer.Header.Get("Location"))
	}
	var problem struct {
		Detail           string
		Errors, Warnings []fault.Problem
	}
	if json.NewDecoder(answer.Body).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("%w: %s answered %q, but not as Rollcall does; check ROLLCALL_URL", ErrUnavailable, host, answer.Status)
	}
	return &fault.Error{Message: problem.Detail, Problems: problem.Errors, Warnings: problem.Warnings}
}

// Answer is JSON as it arrived, which may have more fields than this release knows, and its value.
type Answer[T any] struct {
	JSON  json.RawMessage
	Value T
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Answer[T]) UnmarshalJSON(data []byte) error {
	a.JSON = bytes.Clone(data)
	return json.Unmarshal(data, &a.Value)
}

// MarshalJSON implements json.Marshaler.
func (a Answer[T]) MarshalJSON() ([]byte, error) { return a.JSON.MarshalJSON() }

// Call is Do for a JSON answer. If the server has nothing to say, its JSON is nil.
func Call[T any](ctx context.Context, c *Client, r Request) (answer Answer[T], err error) {
	body, err := c.Do(ctx, r)
	if err != nil || len(body) == 0 {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("the server's answer is not one that this release reads: %w", err)
	}
	return answer, nil
}

// List returns the items of all the pages of a list, as one page.
func List[T any](ctx context.Context, c *Client, r Request) (paging.Page[Answer[T]], error) {
	whole := paging.Page[Answer[T]]{Items: []Answer[T]{}}
	for r = r.With("limit", strconv.Itoa(paging.MaxLimit)); ; {
		page, err := Call[paging.Page[Answer[T]]](ctx, c, r)
		whole.Items = append(whole.Items, page.Value.Items...)
		if whole.Total = len(whole.Items); err != nil || page.Value.Next == nil {
			return whole, err
		}
		r = r.With("cursor", *page.Value.Next)
	}
}
