// Command irsactl tells why a Kubernetes pod cannot get its AWS role.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/irsactl/irsactl/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second ends the program at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, cli.System(), os.Args))
}
