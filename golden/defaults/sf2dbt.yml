objects: [Account, Contact, Task]
