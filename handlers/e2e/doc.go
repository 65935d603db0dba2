// Package e2e holds the tests that use the dashboard in Chromium, against the
// real server, Ansible and SSH hosts. "make test" installs what they need.
package e2e
