sound: {dialect: postgres, datasource: "${DATABASE_URL}", dir: sound}
faulty: {dialect: postgres, datasource: "${DATABASE_URL}", dir: faulty}
