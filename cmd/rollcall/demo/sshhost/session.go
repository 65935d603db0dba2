package sshhost

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// notStarted is the status that a shell gives for a command that it cannot run.
const notStarted = 127

// session runs one command, or sftp. It grants a terminal without making one,
// which is enough for Ansible.
func (h *Host) session(ctx context.Context, opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		var argument struct{ Text string }
		hasArgument := ssh.Unmarshal(request.Payload, &argument) == nil
		isCommand := hasArgument && request.Type == "exec"
		isTransfer := hasArgument && request.Type == "subsystem" && argument.Text == "sftp"
		if request.Reply(isCommand || isTransfer || request.Type == "pty-req", nil) != nil {
			return
		}
		if !isCommand && !isTransfer {
			continue
		}
		go ssh.DiscardRequests(requests)
		var exit struct{ Status uint32 }
		if isCommand {
			exit.Status = h.run(ctx, argument.Text, channel)
		} else if server, err := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(h.Folder)); err != nil || server.Serve() != nil {
			exit.Status = 1
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit)) // fails only if the client has left
		return
	}
}

// run returns a command's exit status. The command ends with its connection.
func (h *Host) run(ctx context.Context, line string, channel ssh.Channel) uint32 {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	command.Dir = h.Folder
	command.Env = append([]string{"HOME=" + h.Folder, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}, h.fleet.Environment...)
	command.Stdout, command.Stderr = channel, channel.Stderr()
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 5 * time.Second
	// Wait would otherwise wait for a client that never closes its input.
	input, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		return notStarted
	}
	go func() {
		_, _ = io.Copy(input, channel) // the command need not read it all
		input.Close()
	}()
	_ = command.Wait() // the status says it
	return uint32(command.ProcessState.ExitCode() & 0xff)
}

// forward serves as a jump host, to the hosts of the fleet and nowhere else.
func (h *Host) forward(opening ssh.NewChannel) {
	var to struct {
		Address string
		Port    uint32
		Origin  []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(opening.ExtraData(), &to) != nil || to.Address != Address ||
		!slices.ContainsFunc(h.fleet.Hosts(), func(host *Host) bool { return host.Port == int(to.Port) }) {
		_ = opening.Reject(ssh.Prohibited, "not a host of this fleet") // fails only if the client has left
		return
	}
	target, err := net.Dial("tcp", net.JoinHostPort(Address, strconv.Itoa(int(to.Port))))
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer target.Close()
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	h.forwards.Add(1)
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(channel, target) // either side may hang up
		channel.Close()
	}()
	_, _ = io.Copy(target, channel)
}
