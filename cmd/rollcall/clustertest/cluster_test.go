//go:build vms

package clustertest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rollcall/cmd/rollcall/servertest"
)

const installed = "../../../.tools/cluster"

// cluster is an API server on loopback, with no controller and no node.
type cluster struct {
	t          *testing.T
	url, token string
	client     *http.Client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func freePort(t *testing.T) int {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// serve runs a program until the test ends, and shows the end of its output if that has failed.
func serve(t *testing.T, program string, args ...string) {
	t.Helper()
	var output strings.Builder
	command := exec.CommandContext(t.Context(), filepath.Join(installed, "bin", program), args...)
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		t.Fatalf("%v; run .ci/install cluster", err)
	}
	t.Cleanup(func() {
		_ = command.Wait() // it was killed
		if t.Failed() {
			t.Logf("%s: %s", program, output.String()[max(output.Len()-2000, 0):])
		}
	})
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	folder, port := t.TempDir(), freePort(t)
	c := &cluster{t: t, url: fmt.Sprintf("https://127.0.0.1:%d", port), token: rand.Text()}
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	key, tokens := filepath.Join(folder, "key.pem"), filepath.Join(folder, "tokens.csv")
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))}
	err := errors.Join(os.WriteFile(key, pem.EncodeToMemory(block), 0o600), os.WriteFile(tokens, []byte(c.token+",admin,admin,system:masters\n"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	etcd, peer := fmt.Sprintf("http://127.0.0.1:%d", freePort(t)), fmt.Sprintf("http://127.0.0.1:%d", freePort(t))
	serve(t, "etcd", "--data-dir", filepath.Join(folder, "etcd"), "--unsafe-no-fsync", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	serve(t, "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", folder, "--token-auth-file", tokens, "--authorization-mode", "RBAC",
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", fmt.Sprint(port), "--endpoint-reconciler-type", "none",
		"--service-account-key-file", key, "--service-account-signing-key-file", key, "--service-account-issuer", c.url,
		"--service-cluster-ip-range", "192.0.2.0/24")
	c.await("/readyz")
	return c
}

func (c *cluster) call(method, path, body string) (string, error) {
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/apply-patch+yaml")
	response, err := c.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return string(answer), err
}

func (c *cluster) await(path string) {
	c.t.Helper()
	servertest.Eventually(c.t, path, func() bool {
		_, err := c.call(http.MethodGet, path, "")
		return err == nil
	})
}

const machineAPI = "/apis/machine.sapcloud.io/v1alpha1"

var collections = map[string]string{
	"CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
	"Namespace":                "/api/v1/namespaces",
	"Secret":                   "/api/v1/namespaces/NAMESPACE/secrets",
	"MachineClass":             machineAPI + "/namespaces/NAMESPACE/machineclasses",
	"MachineDeployment":        machineAPI + "/namespaces/NAMESPACE/machinedeployments",
}

// apply does as "kubectl apply --server-side --validate=strict" does, and makes each object's namespace first.
func (c *cluster) apply(manifests string) error {
	for text := range strings.SplitSeq(manifests, "\n---\n") {
		var object struct {
			Kind     string
			Metadata struct{ Name, Namespace string }
		}
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			return err
		}
		if namespace := object.Metadata.Namespace; namespace != "" {
			if err := c.apply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", namespace)); err != nil {
				return err
			}
		}
		path := strings.Replace(collections[object.Kind], "NAMESPACE", object.Metadata.Namespace, 1) + "/" + object.Metadata.Name
		if _, err := c.call(http.MethodPatch, path+"?fieldManager=rollcall&fieldValidation=Strict", text); err != nil {
			return err
		}
	}
	return nil
}

// define installs the definitions of one release of machine-controller-manager.
func (c *cluster) define(folder string) {
	c.t.Helper()
	for _, plural := range []string{"machineclasses", "machinedeployments"} {
		definition := string(must(os.ReadFile(filepath.Join(folder, "machine.sapcloud.io_"+plural+".yaml"))))
		if err := c.apply(strings.TrimPrefix(strings.TrimSpace(definition), "---\n")); err != nil {
			c.t.Fatal(err)
		}
		c.await(machineAPI + "/" + plural)
	}
}
