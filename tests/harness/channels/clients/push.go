// push URL: as push.js, with go-redis.
package main

import (
	"fmt"
	"os"
	"strings"

	redis "gopkg.in/redis.v5"
)

func main() {
	options, err := redis.ParseURL(os.Args[1])
	if err != nil {
		panic(err)
	}
	client := redis.NewClient(options)
	say(client.RPush("mail", "command").Err())
	transaction := client.TxPipeline()
	transaction.RPush("mail", "transaction")
	_, err = transaction.Exec()
	say(err)
	say(client.Eval("return redis.call('RPUSH', KEYS[1], 'script')", []string{"mail"}).Err())
}

func say(err error) {
	switch {
	case err == nil:
		fmt.Println("ok")
	case strings.Contains(err.Error(), "injected"):
		fmt.Println("error")
	default:
		fmt.Println("cut")
	}
}
