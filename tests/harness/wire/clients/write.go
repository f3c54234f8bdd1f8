// Usage: write URL simple|extended transaction|autocommit. Prints ok, the SQLSTATE, or cut.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"

	"github.com/lib/pq"
)

var ctx = context.Background()

func insert(conn *sql.Conn, protocol string, n int) (err error) {
	var got int
	if protocol == "simple" {
		err = conn.QueryRowContext(ctx, fmt.Sprintf("insert into t values (%d) returning n", n)).Scan(&got)
	} else {
		err = conn.QueryRowContext(ctx, "insert into t values ($1) returning n", n).Scan(&got)
	}
	if err == nil && got != n {
		panic("wrong row")
	}
	return err
}

func write(conn *sql.Conn, protocol string, inTransaction bool) (err error) {
	if inTransaction {
		_, err = conn.ExecContext(ctx, "begin")
	}
	for n := 1; n <= 2 && err == nil; n++ {
		err = insert(conn, protocol, n)
	}
	if inTransaction && err == nil {
		_, err = conn.ExecContext(ctx, "commit")
	}
	return err
}

func main() {
	db, _ := sql.Open("postgres", os.Args[1])
	conn, err := db.Conn(ctx)
	if err != nil {
		panic(err)
	}
	var refused *pq.Error
	if err = write(conn, os.Args[2], os.Args[3] == "transaction"); err == nil {
		fmt.Println("ok")
	} else if errors.As(err, &refused) {
		conn.ExecContext(ctx, "commit") // saves the rows if the error was only pretended
		fmt.Println(refused.Code)
	} else {
		fmt.Println("cut")
	}
}
